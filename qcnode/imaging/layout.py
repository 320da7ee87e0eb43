"""Where a file's pixels lie, whether they are all there, and whether they are within our limits."""

import struct
import zlib
from typing import BinaryIO, cast

import pydicom
from pydicom import Dataset, uid

from qcnode.domain.errors import UnreadableError
from qcnode.domain.location import Location
from qcnode.imaging.pixels import PixelData
from qcnode.imaging.tags import Tags

MAX_FRAME_PIXELS = 8192 * 8192
MAX_FRAMES = 200_000
MAX_INFLATED_BYTES = 512 << 20
MAX_HEADER_READS = 3_000_000  # about two for each element
_ALWAYS_SMALL = 2 << 20
_LARGEST_VALUE = 256 << 20

_BYTE_ORDER = {
    uid.ImplicitVRLittleEndian: "<",
    uid.ExplicitVRLittleEndian: "<",
    uid.ExplicitVRBigEndian: ">",
}


def refuse_inflation(lead: bytes, stream: BinaryIO) -> None:
    """pydicom inflates a deflated file whole, and a small one can hold gigabytes."""
    meta = stream.read(min(int.from_bytes(lead[140:], "little"), 1 << 16))
    if uid.DeflatedExplicitVRLittleEndian.encode() in meta:
        inflater, size = zlib.decompressobj(-zlib.MAX_WBITS), 0
        while not inflater.eof and (chunk := stream.read(1 << 14)):
            size += len(inflater.decompress(chunk))
            if size > MAX_INFLATED_BYTES:
                raise UnreadableError(f"it inflates to more than {MAX_INFLATED_BYTES >> 20} MB")


def read_header(stream: BinaryIO, length: int) -> Dataset:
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


def locate_pixels(
    tags: Tags, count: int, syntax: str, stream: BinaryIO, location: Location, start: int
) -> PixelData:
    """`stream` stands at the pixel data element, and stood at `start` for the file's first byte."""
    rows, columns, bits = (
        int(tags.number(key) or 0) for key in ("Rows", "Columns", "BitsAllocated")
    )
    if not (rows and columns and bits in (8, 16, 32) and count > 0):
        raise UnreadableError("its header does not describe its pixels")
    if rows * columns > MAX_FRAME_PIXELS or count > MAX_FRAMES:
        raise UnreadableError(f"it exceeds 8192 x 8192 pixels a frame or {MAX_FRAMES} frames")

    order, plain_at = _BYTE_ORDER.get(uid.UID(syntax)), None
    if syntax != uid.DeflatedExplicitVRLittleEndian:
        here = stream.tell() - start
        element = stream.read(12)
        if len(element) < 12 or struct.unpack(f"{order or '<'}HH", element[:4]) != (0x7FE0, 0x0010):
            raise UnreadableError("it has no pixel data")
        if order:
            value_at = here + (12 if element[4:6] in (b"OB", b"OW", b"UN") else 8)
            if value_at + count * rows * columns * bits // 8 > location.length:
                raise UnreadableError("its pixel data is cut short")
            plain_at = location.offset + value_at
        else:
            _walk_fragments(stream)
    return PixelData(
        location=location,
        rows=rows,
        columns=columns,
        dtype=f"{order or '<'}{'i' if tags.number('PixelRepresentation') else 'u'}{bits // 8}",
        unused_bits=max(0, bits - int(tags.number("BitsStored") or bits)),
        plain_at=plain_at,
    )


def _walk_fragments(stream: BinaryIO) -> None:
    try:
        while (item := struct.unpack("<HHI", stream.read(8)))[:2] == (0xFFFE, 0xE000):
            stream.seek(item[2], 1)
    except (struct.error, ValueError):
        raise UnreadableError("its pixel data is cut short") from None
