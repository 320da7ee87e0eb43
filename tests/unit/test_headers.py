"""A header reads the same whichever was read before it."""

import io
from unittest import mock

import pydicom
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qcnode.domain.errors import UnreadableError
from qcnode.domain.location import Location
from qcnode.imaging import instance
from qcnode.imaging.files import find_files
from qcnode.imaging.header import HeaderReader
from tests.support.images import write_head


def read(reader, path):
    with mock.patch.object(instance, "_header", reader):
        try:
            return instance.read_instance(Location.of_file(path))
        except UnreadableError as error:
            return str(error)


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    return write_head(tmp_path_factory.mktemp("head"))


def test_real_headers(cases):
    reader = HeaderReader()
    for path in find_files([cases]):
        assert read(reader, path) == read(HeaderReader(), path), path


def test_only_the_first_of_a_series_is_read_in_full(paths):
    reader = HeaderReader()
    with mock.patch("pydicom.dcmread", wraps=pydicom.dcmread) as in_full:
        uids = {read(reader, path).uid for path in paths}
    assert (len(uids), in_full.call_count) == (len(paths), 1)


@settings(max_examples=400, derandomize=True, deadline=None)
@given(st.data())
@pytest.mark.filterwarnings("ignore")
def test_changed_headers(paths, data):
    content = bytearray(paths[1].read_bytes())
    pydicom.dcmread(stream := io.BytesIO(content), stop_before_pixels=True)
    at = data.draw(st.integers(128, stream.tell()))
    content[at : at + data.draw(st.integers(0, 2))] = data.draw(st.binary(max_size=2))
    changed = paths[0].with_name("changed")
    changed.write_bytes(content)
    for first, second in ((paths[0], changed), (changed, paths[0])):
        read(reader := HeaderReader(), first)
        assert read(reader, second) == read(HeaderReader(), second)
