import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qcnode.store import spool as spool_module
from qcnode.store.spool import Spool


def put(spool, content, uid="1.2"):
    draft = spool.draft("MR1", uid)
    draft.write(content)
    draft.commit()


def contents(spool):
    records = [record for name in spool.segments() for record in spool.records(name)]
    return [b"".join(record.chunks()) for record in records if record.is_intact()]


@pytest.fixture
def spool(tmp_path):
    spool = Spool(tmp_path)
    yield spool
    spool.close()


def test_objects_come_back_byte_for_byte(spool):
    objects = [b"a", os.urandom(3 << 20), b"QCS1" * 999]
    for one in objects:
        put(spool, one)
    assert contents(spool) == objects


def test_a_draft_is_invisible_and_a_discarded_one_leaves_nothing(spool):
    put(spool, b"first")
    draft = spool.draft("MR1", "1.3")
    draft.write(bytes(2 << 20))
    assert contents(spool) == [b"first"]
    draft.discard()
    put(spool, b"second")
    assert contents(spool) == [b"first", b"second"]
    assert (spool.folder / spool.segments()[0]).stat().st_size < 1000


def test_commit_syncs_after_its_last_write(spool, monkeypatch):
    seen_at_sync = []
    monkeypatch.setattr(spool_module, "sync_data", lambda _: seen_at_sync.append(contents(spool)))
    put(spool, b"image")
    assert seen_at_sync == [[b"image"]]


def test_a_segment_is_finished_once_its_writer_is_gone(spool):
    put(spool, b"image", uid="../../x")
    (segment,) = spool.segments()
    assert not spool.is_finished(segment)
    spool.close()
    assert spool.is_finished(segment)
    assert [one.instance_uid for one in spool.records(segment)] == ["../../x"]
    assert [one.name for one in spool.folder.parent.rglob("*")] == ["spool", segment]


@given(
    st.lists(st.binary(min_size=1, max_size=200), min_size=1, max_size=5),
    st.integers(0, 2000),
    st.binary(max_size=300),
)
def test_a_torn_segment_gives_back_every_whole_record_and_nothing_else(objects, cut, debris):
    with tempfile.TemporaryDirectory() as folder:
        spool = Spool(Path(folder))
        for one in objects:
            put(spool, one)
        spool.close()
        (name,) = spool.segments()
        whole = sum(record.end <= cut for record in spool.records(name))
        (spool.folder / name).write_bytes((spool.folder / name).read_bytes()[:cut] + debris)
        found = contents(spool)
        assert len(found) >= whole
        assert found == objects[: len(found)]
