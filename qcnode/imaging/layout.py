"""Where a file's pixels lie, whether they are all there, and whether they are within our limits."""

import struct
from typing import BinaryIO

from pydicom import uid

from qcnode.domain.errors import UnreadableError
from qcnode.domain.location import Location
from qcnode.imaging.pixels import PixelData
from qcnode.imaging.tags import Tags

MAX_FRAME_PIXELS = 8192 * 8192
MAX_FRAMES = 200_000

_BYTE_ORDER: dict[str, str] = {
    uid.ImplicitVRLittleEndian: "<",
    uid.ExplicitVRLittleEndian: "<",
    uid.ExplicitVRBigEndian: ">",
}


def locate_pixels(
    tags: Tags, count: int, stream: BinaryIO, location: Location, start: int
) -> PixelData:
    """`stream` stands at the pixel data element, and stood at `start` for the file's first byte."""
    rows, columns, bits = (
        int(tags.number(key) or 0) for key in ("Rows", "Columns", "BitsAllocated")
    )
    if not (rows and columns and bits in (8, 16, 32) and count > 0):
        raise UnreadableError("its header does not describe its pixels")
    if rows * columns > MAX_FRAME_PIXELS or count > MAX_FRAMES:
        raise UnreadableError(f"it exceeds 8192 x 8192 pixels a frame or {MAX_FRAMES} frames")

    syntax = tags.text("TransferSyntaxUID")
    order, plain_at = _BYTE_ORDER.get(syntax), None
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
