"""Decoding single frames, when an analysis asks for them."""

import os
import warnings
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pydicom
from numpy.typing import NDArray
from pydicom.pixels.utils import pixel_array

from qcnode.domain.errors import UnreadableError
from qcnode.domain.location import Location
from qcnode.domain.stack import Pixels
from qcnode.imaging.isolation import Sandbox

_CODECS = Sandbox()  # GDCM aborts the process on some damaged JPEG streams


@dataclass(frozen=True, kw_only=True, slots=True)
class PixelData:
    location: Location
    rows: int
    columns: int
    dtype: str
    unused_bits: int
    plain_at: int | None
    """Where in the file the frames lie one after another. None if they need a decoder."""

    def frame(self, index: int) -> NDArray[np.integer]:
        if self.plain_at is None:
            return _CODECS.run(_decode, self.location, index)
        size = self.rows * self.columns * int(self.dtype[-1])
        try:
            with self.location.path.open("rb", buffering=0) as file:
                stored = np.frombuffer(
                    os.pread(file.fileno(), size, self.plain_at + index * size), self.dtype
                )
            stored = stored.reshape(self.rows, self.columns)
        except (OSError, ValueError) as error:
            raise UnreadableError("its pixel data can no longer be read") from error
        return (stored << self.unused_bits) >> self.unused_bits if self.unused_bits else stored


@dataclass(frozen=True, kw_only=True, slots=True)
class SliceReader:
    """Gives one slice, in rescaled values, when called."""

    data: PixelData
    frame: int
    slope: float
    intercept: float
    tile: tuple[int, int, int, int] | None = None
    """Of a mosaic: top, left, rows and columns."""

    def __call__(self) -> Pixels:
        stored = self.data.frame(self.frame)
        if self.tile:
            top, left, rows, columns = self.tile
            stored = stored[top : top + rows, left : left + columns]
        pixels = stored.astype(np.float32)
        if (self.slope, self.intercept) != (1, 0):
            pixels *= self.slope
            pixels += self.intercept
        return pixels


def _decode(location: Location, index: int) -> NDArray[np.integer]:
    try:
        with warnings.catch_warnings(action="ignore"):
            return pixel_array(_dataset(location, location.path.stat().st_mtime_ns), index=index)
    except Exception:  # noqa: BLE001 (each codec has errors of its own)
        raise UnreadableError("its compressed pixel data cannot be decoded") from None


@lru_cache(maxsize=1)
def _dataset(location: Location, _changed: int) -> pydicom.Dataset:
    with location.open() as stream:
        return pydicom.dcmread(stream, force=True)
