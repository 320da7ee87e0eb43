"""Siemens mosaics and UIH grids: a whole volume, tiled into one picture."""

import math
import struct
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from qcnode.domain.errors import UnreadableError
from qcnode.imaging.tags import Tags

_SIEMENS_TILES = (0x0019, "SIEMENS MR HEADER", 0x0A, "US")
_SIEMENS_CSA = (0x0029, "SIEMENS CSA HEADER", 0x10, "OB")
_UIH_TILES = (0x0065, "IMAGE PRIVATE HEADER", 0x51, "SQ")

Tile = tuple[tuple[int, int, int, int], NDArray[np.float64]]
"""Top, left, rows and columns in the picture, and the position of its first pixel."""


def siemens_tiles(
    tags: Tags, shape: tuple[int, int], picture: Callable[[], NDArray[np.integer]]
) -> list[Tile]:
    csa = tags.blob(_SIEMENS_CSA)
    stated = tags.number(_SIEMENS_TILES) or next(iter(_csa(csa, "NumberOfImagesInMosaic", 1)), 0)
    count = int(stated) or _count_tiles(picture())
    across = math.ceil(math.sqrt(count))
    rows, columns = shape[0] // across, shape[1] // across

    along_row, along_column = np.reshape(tags.numbers("ImageOrientationPatient"), (2, 3))
    row_mm, column_mm = tags.numbers("PixelSpacing")
    # The stated position is that of the whole picture, were it centred on the first tile.
    first = (
        tags.numbers("ImagePositionPatient")
        + along_row * column_mm * (shape[1] - columns) / 2
        + along_column * row_mm * (shape[0] - rows) / 2
    )
    normal = np.array(_csa(csa, "SliceNormalVector", 3) or np.cross(along_row, along_column))
    step = normal * abs(tags.number("SpacingBetweenSlices", "SliceThickness") or 1)
    return [(_box(index, across, rows, columns), first + index * step) for index in range(count)]


def uih_tiles(tags: Tags, shape: tuple[int, int]) -> list[Tile]:
    corners = [Tags.of(item).numbers("ImagePositionPatient") for item in tags.items(_UIH_TILES)]
    if not corners:
        raise UnreadableError("it is a grid of slices whose positions were removed")
    across = math.ceil(math.sqrt(len(corners)))
    rows, columns = shape[0] // math.ceil(len(corners) / across), shape[1] // across
    return [(_box(i, across, rows, columns), np.array(corner)) for i, corner in enumerate(corners)]


def _box(index: int, across: int, rows: int, columns: int) -> tuple[int, int, int, int]:
    if min(rows, columns) < 2:
        raise UnreadableError("it claims more tiles than its picture can hold")
    return index // across * rows, index % across * columns, rows, columns


def _csa(header: bytes, name: str, count: int) -> list[float]:
    """The first numbers of one entry of Siemens' CSA header, or none."""
    start = header.find(name.encode() + b"\0")
    if start < 0:
        return []
    position, numbers = start + 84, []
    try:
        for _ in range(count):
            (length,) = struct.unpack_from("<I", header, position + 4)
            numbers.append(float(header[position + 16 : position + 16 + length].split(b"\0")[0]))
            position += 16 + (length + 3) // 4 * 4
    except (struct.error, ValueError):
        return []
    return numbers


def _count_tiles(picture: NDArray[np.integer]) -> int:
    """For a mosaic that has lost its count: the right grid makes each tile most like the next."""
    best = (0.0, 1)
    for across in range(2, min(picture.shape) // 16 + 1):
        if picture.shape[0] % across or picture.shape[1] % across:
            continue
        grid = picture.reshape(across, picture.shape[0] // across, across, -1)
        tiles = grid.swapaxes(1, 2).reshape(across**2, -1).astype(np.float32)
        count = int(np.flatnonzero(tiles.any(axis=1)).max(initial=-1)) + 1
        if count > (across - 1) ** 2:
            centred = tiles[:count] - tiles[:count].mean(axis=1, keepdims=True)
            likeness = (centred[1:] * centred[:-1]).sum() / max(
                (centred[1:] ** 2).sum(), (centred[:-1] ** 2).sum(), 1
            )
            best = max(best, (float(likeness), count))
    return best[1]
