"""Dixon stations joined into axial slabs on a fixed grid, in training and in service alike."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from qcnode.analyses.body.stations import Station
from qcnode.domain.stack import Pixels
from qcnode.imaging.resample import Axes, Axis, average, upright

ROWS, COLUMNS = 96, 128
PIXEL_MM = 4.0
SLAB_MM = 8.0
VOXEL_L = PIXEL_MM**2 * SLAB_MM / 1e6
LANDMARK_REACH_MM = 120.0
"""A slab tells its distance from a landmark up to this far, and beyond it only the direction."""


class Compartment(IntEnum):
    NOTHING = 0
    SUBCUTANEOUS_FAT = 1
    VISCERAL_FAT = 2
    OTHER_FAT = 3
    LEAN = 4
    LIVER = 5
    BONE = 6
    ARM = 7


class Landmark(IntEnum):
    KNEE = 0
    HIP = 1
    DOME = 2


@dataclass(frozen=True, kw_only=True)
class Slabs:
    """Images as [slab, row, column], from the feet up."""

    axes: Axes
    total: Pixels
    """Water plus fat."""
    minor: Pixels
    """The lesser of water and fat, which magnitude echoes give and a swap does not change."""
    fat: Pixels | None
    in_view: NDArray[np.bool_]
    scanned: Pixels
    """The share of each slab's thickness that some station covers."""


def join(stations: Sequence[Station]) -> Slabs:
    """Where stations overlap, prefer the one whose middle is nearer: their ends fade and warp."""
    bounds = np.array([station.height_range_mm for station in stations])
    count = max(1, math.ceil(np.ptp(bounds) / SLAB_MM - 0.25))
    up = Axis.around((bounds.min() + bounds.max()) / 2, SLAB_MM, count)
    axes: Axes | None = None
    sums = np.zeros((4, count, ROWS, COLUMNS), np.float32)
    scanned = np.zeros(count, np.float32)

    for station, (low, high) in zip(stations, bounds, strict=True):
        turned = [upright(image, station.geometry) for image in station.load()]
        total, source, inside = turned[0]
        axes = axes or (up, *_centred_on(total, source))
        span = np.flatnonzero(up.within(low, high))
        target = (Axis(up.centres_mm[span], SLAB_MM), axes[1], axes[2])
        images = [average(image, source, target) for image, _, _ in turned]
        cover = _cover(source, target, inside)
        thickness = cover.max(axis=(1, 2))
        depth = np.minimum(target[0].centres_mm - low, high - target[0].centres_mm)
        weight = (np.clip(depth, 1, 60) ** 3).astype(np.float32)[:, None, None]
        gain = max(float(np.percentile(images[0][:, ::2, ::2], 99)), 1e-6)
        for index, image in enumerate(images):
            sums[index, span] += image * (weight / gain)
        sums[3, span] += weight * cover
        scanned[span] += thickness

    assert axes is not None
    full = np.maximum(sums[3].max(axis=(1, 2), keepdims=True), 1e-6)
    total, minor, fat = sums[:3] / full
    return Slabs(
        axes=axes,
        total=total,
        minor=minor,
        fat=fat if all(station.separated for station in stations) else None,
        in_view=sums[3] > 0.5 * full,
        scanned=np.minimum(scanned, 1),
    )


def _centred_on(total: Pixels, axes: Axes) -> tuple[Axis, Axis]:
    sample = total[:: max(1, len(total) // 8)]
    body = sample > 0.15 * np.percentile(sample[:, ::4, ::4], 99)
    back, left = (
        np.average(axis.centres_mm, weights=body.sum(axis=(0, other)) + 1e-6)
        for axis, other in ((axes[1], 2), (axes[2], 1))
    )
    return Axis.around(float(back), PIXEL_MM, ROWS), Axis.around(float(left), PIXEL_MM, COLUMNS)


def _cover(source: Axes, target: Axes, inside: NDArray[np.bool_] | None) -> Pixels:
    """The share of each target cell that the station scanned."""
    if inside is not None:
        return average(inside, source, target)
    up, back, left = (
        to.shares_from(one).sum(axis=1) for to, one in zip(target, source, strict=True)
    )
    return np.asarray(up[:, None, None] * back[:, None] * left)


def network_input(total: Pixels, minor: Pixels, fat: Pixels | None) -> Pixels:
    """[slab, 3, row, column]: brightness, how mixed a voxel is, and how far fat outweighs water.

    Without `fat` the last is zero, and the network has to tell fat from lean by shape alone.
    """
    bright = np.percentile(total[:, ::2, ::2], 98, axis=(1, 2), keepdims=True).astype(np.float32)
    bright = np.maximum(bright, 0.2)  # stations are scaled to 1, so an empty slab stays dark
    damped = total + 0.08 * bright  # keeps the fractions of background noise small
    excess = np.zeros_like(total) if fat is None else (2 * fat - total) / damped
    return np.stack([np.sqrt(np.clip(total / bright, 0, 3)), 2 * minor / damped, excess], axis=1)
