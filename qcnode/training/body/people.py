"""Simulated studies of real people's anatomy, split by person."""

import zlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from qcnode.domain.stack import Stack
from qcnode.domain.vocabulary import Quantity
from qcnode.simulation import anatomy
from qcnode.simulation.body import Body
from qcnode.simulation.scanner import WATER_FAT, Protocol, scan
from qcnode.simulation.shapes import draw_body, with_arms
from qcnode.simulation.signal import emit

_HELD_OUT_EACH = 4
_LEGS = "anatomy/qmritools_legs.nii.gz"
_ENOUGH_THIGH_MM = 45


@dataclass(frozen=True, kw_only=True)
class Study:
    person: str
    body: Body
    liver_fat_percent: float
    stacks: list[Stack]

    @property
    def truths(self) -> dict[str, float]:
        return {**self.body.volumes_l(), Quantity.LIVER_FAT: self.liver_fat_percent}  # type: ignore[dict-item]


@dataclass(frozen=True)
class People:
    torsos: dict[str, Body]
    real_legs: Body | None = None
    varied: bool = True
    """False leaves each as the map has them, with no fat in a voxel that is not labelled fat."""

    def study(self, person: str, rng: np.random.Generator, **changes: Any) -> Study:
        """A new variation of a person under a random protocol."""
        return simulate(person, self.vary(person, rng), rng, **changes)

    def vary(self, person: str, rng: np.random.Generator) -> Body:
        torso = self.torsos[person]
        if not self.varied:
            return replace(anatomy.padded(torso), texture=None)
        body = anatomy.with_flanks(torso, rng) if rng.random() < 0.65 else anatomy.padded(torso)
        if rng.random() < 0.3 and (body.hip_mm or 0) > _ENOUGH_THIGH_MM and body.dome_mm:
            drawn = draw_body(rng)
            legs = self.real_legs if self.real_legs and rng.random() < 0.65 else drawn
            body = anatomy.with_chest(anatomy.with_legs(body, legs), drawn)
        if rng.random() < 0.6:
            body = anatomy.with_other_fat(body, rng)
        if rng.random() < 0.45:
            body = with_arms(body, rng)
        return anatomy.resized(body, rng)


def drawn_study(rng: np.random.Generator, **changes: Any) -> Study:
    body = draw_body(rng)
    return simulate("drawn", with_arms(body, rng) if rng.random() < 0.6 else body, rng, **changes)


def simulate(person: str, body: Body, rng: np.random.Generator, **changes: Any) -> Study:
    protocol = random_protocol(rng, **changes)
    liver_fat = float(np.exp(rng.uniform(np.log(1.5), np.log(38))))
    stacks = scan(body, emit(body, rng, liver_fat_percent=liver_fat), protocol, rng)
    return Study(person=person, body=body, liver_fat_percent=liver_fat, stacks=stacks)


def random_protocol(rng: np.random.Generator, **changes: Any) -> Protocol:
    protocol = Protocol(
        pixel_mm=rng.uniform(2.0, 3.2),
        slice_mm=rng.uniform(3, 8),
        width_mm=rng.uniform(460, 520),
        depth_mm=rng.uniform(380, 420),
        station_mm=rng.uniform(180, 450),
        overlap_mm=rng.uniform(10, 45),
        noise=np.exp(rng.uniform(np.log(0.003), np.log(0.035))),
        shading=rng.uniform(0, 0.3),
        breathing_mm=rng.uniform(0, 2.5),
        channels=WATER_FAT,
    )
    return replace(protocol, **changes)


def read_people(folder: Path) -> dict[str, People]:
    """By split: `train`, `calibration` and `test`.

    Only people covered from liver to hip can be scored, so only those are held out. The one real
    pair of legs stays with training.
    """
    torsos = anatomy.read_torsos(folder)
    whole = [name for name, body in torsos.items() if (body.hip_mm or 0) > 60 and body.dome_mm]
    whole.sort(key=lambda name: zlib.crc32(name.encode()))
    calibration, test = whole[:_HELD_OUT_EACH], whole[_HELD_OUT_EACH : 2 * _HELD_OUT_EACH]
    train = {name: body for name, body in torsos.items() if name not in calibration + test}
    return {
        "train": People(train, anatomy.read_legs(folder / _LEGS)),
        "calibration": People({name: torsos[name] for name in calibration}),
        "test": People({name: torsos[name] for name in test}),
    }
