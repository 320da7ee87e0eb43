"""Reading the elements before a file's pixels, within our limits."""

import zlib
from contextlib import suppress
from typing import BinaryIO, cast

import pydicom
from pydicom import uid

from qcnode.domain.errors import UnreadableError
from qcnode.imaging.siblings import PREAMBLE, Sibling
from qcnode.imaging.tags import Tags

MAX_INFLATED_BYTES = 512 << 20
MAX_HEADER_READS = 3_000_000  # about two for each element
_ALWAYS_SMALL = 2 << 20
_LARGEST_VALUE = 256 << 20


class HeaderReader:
    """It remembers the last header, since the next is most likely of the same series."""

    def __init__(self) -> None:
        self._last: Sibling | None = None

    def __call__(self, stream: BinaryIO, length: int) -> Tags:
        """The file meta and the data set as one. The stream is left at the pixel data."""
        start, lead = stream.tell(), stream.read(PREAMBLE)
        marked = lead[128:] == b"DICM"
        if not marked and lead[:2] not in (b"\x08\x00", b"\x02\x00"):
            raise UnreadableError("it is not a DICOM file")
        usual = marked and length < _ALWAYS_SMALL
        if usual and (last := self._last) and (elements := last.read_another(stream)):
            return Tags.among(elements)

        stream.seek(start)
        _refuse_inflation(stream)
        stream.seek(start)
        dataset = _in_full(stream, length)
        (implicit, little), end = dataset.original_encoding, stream.tell()
        tags = Tags.of(dataset.file_meta, dataset)
        if not (syntax := tags.text("TransferSyntaxUID")):
            bare = uid.ImplicitVRLittleEndian if implicit else uid.ExplicitVRLittleEndian
            dataset.file_meta.TransferSyntaxUID = bare
            return Tags.of(dataset.file_meta, dataset)
        single = tags.text("SOPClassUID") == uid.MRImageStorage
        if usual and single and little and syntax != uid.DeflatedExplicitVRLittleEndian:
            stream.seek(start + PREAMBLE)
            with suppress(Exception):  # it may not be encoded as it says
                sibling = Sibling.read(stream, bool(implicit), dataset.original_character_set)
                self._last = sibling if stream.tell() == end else None
            stream.seek(end)
        return tags


def _refuse_inflation(stream: BinaryIO) -> None:
    """pydicom inflates a deflated file whole, and a small one can hold gigabytes."""
    meta = stream.read(min(int.from_bytes(stream.read(144)[140:], "little"), 1 << 16))
    if uid.DeflatedExplicitVRLittleEndian.encode() in meta:
        inflater, size = zlib.decompressobj(-zlib.MAX_WBITS), 0
        while not inflater.eof and (chunk := stream.read(1 << 14)):
            size += len(inflater.decompress(chunk))
            if size > MAX_INFLATED_BYTES:
                raise UnreadableError(f"it inflates to more than {MAX_INFLATED_BYTES >> 20} MB")


def _in_full(stream: BinaryIO, length: int) -> pydicom.FileDataset:
    """A large value is passed over, and a header of millions of elements is refused."""
    try:
        if length < _ALWAYS_SMALL:
            return pydicom.dcmread(stream, stop_before_pixels=True, force=True)
        rationed = cast(BinaryIO, _Rationed(stream))
        return pydicom.dcmread(rationed, _LARGEST_VALUE, stop_before_pixels=True, force=True)
    except RecursionError:
        raise UnreadableError("its sequences are nested too deeply") from None


class _Rationed:
    def __init__(self, stream: BinaryIO) -> None:
        self._read, self._reads, self._bytes = stream.read, 0, 0
        self.seek, self.tell = stream.seek, stream.tell

    def read(self, size: int = -1) -> bytes:
        self._reads, self._bytes = self._reads + 1, self._bytes + size
        if self._reads > MAX_HEADER_READS or self._bytes > MAX_INFLATED_BYTES:
            raise UnreadableError("its header is too large")
        return self._read(size)
