"""Simulated slices for what the real ones hardly show: Dixon channels, and no image at all."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from qcnode.analyses.metadata.preprocess import encoder_input
from qcnode.domain.stack import Pixels, Stack
from qcnode.domain.vocabulary import Anatomy, Contrast, Plane
from qcnode.simulation.body import Body, smooth_noise
from qcnode.simulation.scanner import IN_OPPOSED, WATER_FAT, Protocol, scan
from qcnode.simulation.shapes import draw_body
from qcnode.simulation.signal import emit, emit_t2_weighted
from qcnode.training.body.people import People, random_protocol
from qcnode.training.encoder.slices import Slice, labelled


def simulated_slices(people: People, variations: int, rng: np.random.Generator) -> list[Slice]:
    slices: list[Slice] = []
    for _ in range(variations):
        for person in [*people.torsos, "drawn", "drawn", "drawn"]:
            body = draw_body(rng) if person == "drawn" else people.vary(person, rng)
            slices += _scanned(person, body, random_protocol(rng, station_mm=2000), rng)
        slices += [_no_image(rng) for _ in range(25)]
    return slices


def _scanned(
    person: str, body: Body, protocol: Protocol, rng: np.random.Generator
) -> Iterator[Slice]:
    t2 = rng.random() < 0.15
    signal = (
        emit_t2_weighted(body, rng) if t2 else emit(body, rng, liver_fat_percent=rng.uniform(1, 25))
    )
    channels = (Contrast.DIXON_W, Contrast.DIXON_IP) if t2 else WATER_FAT + IN_OPPOSED
    for stack in scan(body, signal, replace(protocol, channels=channels), rng):
        contrast = Contrast.T2 if t2 else stack.acquisition.dixon
        for image, aspect, height_mm, plane in _cuts(stack, rng):
            yield Slice(
                image=encoder_input(image, aspect).astype(np.float16),
                source="simulated",
                person=person,
                series="simulated",
                labels=labelled(
                    anatomy=_region(body, height_mm), contrast=str(contrast), plane=plane
                ),
            )


def _cuts(stack: Stack, rng: np.random.Generator) -> Iterator[tuple[Pixels, float, float, Plane]]:
    """Axial slices all along the body, and a coronal one of a station's length."""
    voxels, geometry = stack.volumes[0].load(), stack.geometry
    pixel_mm, _, slice_mm = geometry.spacing_mm
    for index in rng.choice(len(voxels), int(len(voxels) * slice_mm / 70), replace=False):
        yield voxels[index], 1, geometry.corners_mm[index][2], Plane.AXIAL
    length = min(len(voxels), int(rng.uniform(260, 400) / slice_mm))
    first = rng.integers(len(voxels) - length + 1)
    coronal = voxels[first : first + length, int(geometry.rows * rng.uniform(0.42, 0.6))][::-1]
    yield coronal, slice_mm / pixel_mm, geometry.corners_mm[first + length // 2][2], Plane.CORONAL


def _region(body: Body, height_mm: float) -> str:
    """Empty on the border between two regions."""
    hip = (body.dome_mm or 0) - 340 if body.hip_mm is None else body.hip_mm
    dome, knee = body.dome_mm or hip + 340, body.knee_mm or hip - 430
    regions = {
        Anatomy.CALF: (-np.inf, knee - 90),
        Anatomy.KNEE: (knee - 60, knee + 30),
        Anatomy.THIGH: (knee + 70, hip - 120),
        Anatomy.PELVIS: (hip - 90, hip + 100),
        Anatomy.ABDOMEN: (hip + 140, dome - 15),
        Anatomy.CHEST: (dome + 25, dome + 200),
    }
    return next((name for name, (low, high) in regions.items() if low < height_mm < high), "")


def _no_image(rng: np.random.Generator) -> Slice:
    """Noise, stripes or a ramp, as a failed reconstruction or a test pattern gives."""
    shape = tuple(rng.integers(48, 256, 2))
    grain = rng.choice([1, 1, 1, 4, 30, 400], 2)
    image = rng.random(shape, np.float32) * np.float32(rng.choice([0, 1, 10]))
    return Slice(
        image=encoder_input(image + smooth_noise(rng, shape, *grain)).astype(np.float16),
        source="simulated",
        person="nobody",
        series="simulated",
        labels=labelled(),
        foreign=True,
    )
