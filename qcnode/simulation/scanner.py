"""A scanner that acquires a body's signal in overlapping axial stations."""

import math
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial

import numpy as np

from qcnode.domain.stack import Acquisition, Geometry, Pixels, Stack, Volume
from qcnode.domain.vocabulary import Contrast
from qcnode.imaging.resample import Axes, Axis, average
from qcnode.simulation.body import Body, smooth_noise
from qcnode.simulation.signal import Signal

WATER_FAT = (Contrast.DIXON_W, Contrast.DIXON_F)
IN_OPPOSED = (Contrast.DIXON_IP, Contrast.DIXON_OP)
_START = datetime(2026, 1, 1, 9)


@dataclass(frozen=True, kw_only=True)
class Protocol:
    pixel_mm: float = 2.5
    slice_mm: float = 5
    width_mm: float = 500
    depth_mm: float = 380
    station_mm: float = 260
    overlap_mm: float = 25
    range_mm: tuple[float, float] | None = None
    """From and to which height of the body. None is all of it."""
    noise: float = 0.012
    """Relative to the signal of fat."""
    shading: float = 0.15
    breathing_mm: float = 1.5
    channels: tuple[Contrast, ...] = WATER_FAT + IN_OPPOSED
    swapped_stations: tuple[int, ...] = ()
    """Counted from the head."""


def scan(body: Body, signal: Signal, protocol: Protocol, rng: np.random.Generator) -> list[Stack]:
    """One stack for each station and channel, from the head down."""
    stacks = []
    for station, axes in enumerate(_stations(body, protocol)):
        images = _acquire(body, signal, axes, protocol, rng)
        if station in protocol.swapped_stations:
            images[Contrast.DIXON_W], images[Contrast.DIXON_F] = (
                images[c] for c in WATER_FAT[::-1]
            )
        stacks += [_stack(images[channel], axes, channel, station) for channel in protocol.channels]
    return stacks


def _stations(body: Body, protocol: Protocol) -> list[Axes]:
    low, high = protocol.range_mm or body.axes[0].ends_mm
    slices = int((high - low) / protocol.slice_mm)
    overlap = round(protocol.overlap_mm / protocol.slice_mm)
    count = max(
        1, math.ceil((slices - overlap) / (protocol.station_mm / protocol.slice_mm - overlap))
    )
    each = min(slices, math.ceil((slices - overlap) / count) + overlap)
    back, left = (
        Axis.around(0, protocol.pixel_mm, 2 * round(extent / protocol.pixel_mm / 2))
        for extent in (protocol.depth_mm, protocol.width_mm)
    )
    return [
        (Axis.regular(low + (first + 0.5) * protocol.slice_mm, protocol.slice_mm, each), back, left)
        for first in np.rint(np.linspace(slices - each, 0, count))
    ]


def _acquire(
    body: Body, signal: Signal, axes: Axes, protocol: Protocol, rng: np.random.Generator
) -> dict[Contrast, Pixels]:
    up, back, left = axes
    breath = Axis(back.centres_mm + rng.normal(0, protocol.breathing_mm), back.width_mm)
    water, fat = (average(one, body.axes, (up, breath, left)) for one in (signal.water, signal.fat))

    # Surface coils lie on the belly and under the back, so the middle is darker.
    grain = (200 / up.width_mm, 150 / back.width_mm, 150 / left.width_mm)
    near_coil = np.minimum(np.abs(back.centres_mm) / 120, 1.2).astype(np.float32)[:, None] ** 2
    shading = protocol.shading * (smooth_noise(rng, water.shape, *grain) + 2 * near_coil)
    gain = np.exp(shading) * np.float32(rng.uniform(0.8, 1.25))
    water, fat = water * gain, fat * gain
    clean = dict(zip(WATER_FAT + IN_OPPOSED, (water, fat, water + fat, water - fat), strict=True))

    images = {}
    for channel, image in clean.items():
        if channel in protocol.channels:
            real, imaginary = protocol.noise * rng.standard_normal((2, *image.shape), np.float32)
            images[channel] = np.sqrt((image + real) ** 2 + imaginary**2)
    return images


def _stack(voxels: Pixels, axes: Axes, channel: Contrast, station: int) -> Stack:
    up, back, left = axes
    corner = float(left.centres_mm[0]), float(back.centres_mm[0])
    return Stack(
        series_uid=f"{station}-{channel}",
        acquisition=Acquisition(
            dixon=channel,
            field_t=1.5,
            repetition_ms=6.7,
            echo_ms=2.39 if channel is Contrast.DIXON_OP else 4.77,
            flip_degrees=10,
            scanning_sequence=("GR",),
        ),
        geometry=Geometry(
            rows=voxels.shape[1],
            columns=voxels.shape[2],
            spacing_mm=(back.width_mm, left.width_mm, up.width_mm),
            along_row=(1, 0, 0),
            along_column=(0, 1, 0),
            corners_mm=tuple((*corner, float(height)) for height in up.centres_mm),
        ),
        volumes=(Volume(slices=tuple(partial(np.asarray, image) for image in voxels)),),
        acquired=_START + timedelta(seconds=40 * station),
    )
