"""Volumes on axes that run along the patient's, and averaging from one such grid to another."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from qcnode.domain.stack import Geometry, Pixels

_STRAIGHT = 0.99995  # the cosine of 0.6 degrees


@dataclass(frozen=True)
class Axis:
    """Cells of one width around rising centres. There may be gaps between them."""

    centres_mm: NDArray[np.float64]
    width_mm: float

    @classmethod
    def regular(cls, first_mm: float, width_mm: float, count: int) -> "Axis":
        return cls(first_mm + width_mm * np.arange(count), width_mm)

    @classmethod
    def around(cls, centre_mm: float, width_mm: float, count: int) -> "Axis":
        return cls.regular(centre_mm - width_mm * (count - 1) / 2, width_mm, count)

    @property
    def ends_mm(self) -> tuple[float, float]:
        half = self.width_mm / 2
        return float(self.centres_mm[0] - half), float(self.centres_mm[-1] + half)

    def within(self, low_mm: ArrayLike, high_mm: ArrayLike) -> NDArray[np.float64]:
        """The share of each cell that lies between two positions."""
        half = self.width_mm / 2
        top, bottom = self.centres_mm + half, self.centres_mm - half
        overlap = np.minimum(top, high_mm) - np.maximum(bottom, low_mm)
        return np.asarray(np.maximum(overlap, 0) / self.width_mm)

    def shares_from(self, source: "Axis") -> Pixels:
        """The share of each of these cells that each source cell fills, as [these, source]."""
        centres, half = source.centres_mm[:, None], source.width_mm / 2
        return self.within(centres - half, centres + half).T.astype(np.float32)


Axes = tuple[Axis, Axis, Axis]
"""Towards the head, the back and the left: the order of an upright volume's indices."""


def average(voxels: NDArray[np.generic], source: Axes, target: Axes) -> Pixels:
    """The mean over each target cell, where what the source does not cover counts as zero."""
    up, back, left = (to.shares_from(origin) for to, origin in zip(target, source, strict=True))
    used = up.any(axis=0)
    flat = voxels.reshape(len(voxels), -1) if used.all() else voxels[used].reshape(used.sum(), -1)
    slabs = (up[:, used] @ flat.astype(np.float32, copy=False)).reshape(-1, *voxels.shape[1:])
    return np.asarray(back @ (slabs @ left.T))


def upright(voxels: Pixels, geometry: Geometry) -> tuple[Pixels, Axes, NDArray[np.bool_] | None]:
    """Turn [slice, row, column] to the patient's axes.

    An oblique volume fills only part of the result: the last value says which, or is None.
    """
    directions = np.array([geometry.normal, geometry.along_column, geometry.along_row])
    if np.abs(directions).max(axis=1).min() < _STRAIGHT:
        return _interpolated(voxels, geometry, directions)

    row_mm, column_mm, slice_mm = geometry.spacing_mm
    offsets = [
        (np.array(geometry.corners_mm) - geometry.corners_mm[0]) @ geometry.normal,
        row_mm * np.arange(geometry.rows),
        column_mm * np.arange(geometry.columns),
    ]
    order = np.abs(directions).argmax(axis=0)[::-1]
    voxels = voxels.transpose(order)
    axes = []
    for position, index in enumerate(order):
        along = 2 - position
        centres = geometry.corners_mm[0][along] + offsets[index] * np.sign(directions[index, along])
        if directions[index, along] < 0:
            centres, voxels = centres[::-1], np.flip(voxels, position)
        axes.append(Axis(centres, (slice_mm, row_mm, column_mm)[index]))
    return voxels, (axes[0], axes[1], axes[2]), None


def _interpolated(
    voxels: Pixels, geometry: Geometry, directions: NDArray[np.float64]
) -> tuple[Pixels, Axes, NDArray[np.bool_]]:
    from scipy.ndimage import affine_transform  # noqa: PLC0415 (slow to import, seldom needed)

    row_mm, column_mm, slice_mm = geometry.spacing_mm
    step_mm = max(2.0, min(geometry.spacing_mm))
    low, high = geometry.bounds_mm
    shape = tuple(int(count) + 1 for count in (high - low)[::-1] / step_mm)
    to_index = directions / np.array([slice_mm, row_mm, column_mm])[:, None]
    offset = to_index @ (low - geometry.corners_mm[0])
    turned = affine_transform(voxels, to_index[:, ::-1] * step_mm, offset, shape, order=1, cval=-1)
    up, back, left = (Axis.regular(low[2 - i], step_mm, shape[i]) for i in range(3))
    return np.maximum(turned, 0), (up, back, left), turned >= 0
