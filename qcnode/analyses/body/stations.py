"""Pairing a study's Dixon stacks into stations, and choosing the stations to measure on."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from qcnode.domain.stack import Geometry, Pixels, Stack
from qcnode.domain.vocabulary import Contrast, Plane

_PAIRS = ((Contrast.DIXON_W, Contrast.DIXON_F), (Contrast.DIXON_IP, Contrast.DIXON_OP))
_SAME_PLACE_MM = 1.0
_REPEAT_OVERLAP = 0.7


@dataclass(frozen=True)
class Station:
    """Water and fat, or else in-phase and opposed-phase magnitudes, of one table position."""

    first: Stack
    second: Stack

    @property
    def separated(self) -> bool:
        return self.first.acquisition.dixon is Contrast.DIXON_W

    @property
    def enhanced(self) -> bool:
        return self.first.acquisition.contrast_agent or self.second.acquisition.contrast_agent

    @property
    def geometry(self) -> Geometry:
        return self.first.geometry

    @property
    def height_range_mm(self) -> tuple[float, float]:
        geometry = self.geometry
        cell = np.array([geometry.along_column, geometry.along_row, geometry.normal])[:, 2]
        half = np.abs(cell) @ geometry.spacing_mm / 2
        low, high = geometry.bounds_mm[:, 2]
        return float(low - half), float(high + half)

    def load(self) -> list[Pixels]:
        """Water plus fat, the lesser of the two and, if it is known which that is, fat."""
        # The first volume of a dynamic run is the one before contrast.
        first, second = self.first.volumes[0].load(), self.second.volumes[0].load()
        if self.separated:
            first, second = np.maximum(first, 0), np.maximum(second, 0)
            return [first + second, np.minimum(first, second), second]
        return [first, (first - second) / 2]


def pair(stacks: Iterable[Stack]) -> list[Station]:
    """Match each water or in-phase stack with its partner of the same place and time."""
    by_channel: dict[Contrast | None, list[Stack]] = defaultdict(list)
    for stack in sorted(stacks, key=_acquired):
        by_channel[stack.acquisition.dixon].append(stack)
    stations = []
    for first_channel, second_channel in _PAIRS:
        free = by_channel[second_channel]
        for first in by_channel[first_channel]:
            partners = [second for second in free if _partners(first, second)]
            if partners:
                second = min(partners, key=lambda one: abs(_acquired(one) - _acquired(first)))
                free = [one for one in free if one is not second]
                stations.append(Station(first, second))
    return stations


def choose(stations: Sequence[Station]) -> list[Station]:
    """The best set that belongs together: the same kind, plane, frame and side of an injection."""
    sets: dict[tuple[bool, bool, Plane, str], list[Station]] = defaultdict(list)
    for one in sorted(stations, key=lambda station: _acquired(station.first), reverse=True):
        kept = sets[one.enhanced, one.separated, one.geometry.plane, one.first.frame_of_reference]
        if not any(_repeats(later, one) for later in kept):
            kept.append(one)

    def merit(chosen: list[Station]) -> tuple[bool, bool, bool, float]:
        one = chosen[0]
        length_mm = np.ptp([station.height_range_mm for station in chosen])
        return not one.enhanced, one.separated, one.geometry.plane is Plane.AXIAL, float(length_mm)

    return max(sets.values(), key=merit, default=[])


def _acquired(stack: Stack) -> datetime:
    return stack.acquired or datetime.min


def _partners(first: Stack, second: Stack) -> bool:
    return (
        first.geometry.shape == second.geometry.shape
        and first.frame_of_reference == second.frame_of_reference
        and first.acquisition.contrast_agent == second.acquisition.contrast_agent
        and np.allclose(first.geometry.bounds_mm, second.geometry.bounds_mm, atol=_SAME_PLACE_MM)
        and np.allclose(first.geometry.corners_mm, second.geometry.corners_mm, atol=_SAME_PLACE_MM)
    )


def _repeats(later: Station, earlier: Station) -> bool:
    (low, high), (other_low, other_high) = earlier.height_range_mm, later.height_range_mm
    return min(high, other_high) - max(low, other_low) > _REPEAT_OVERLAP * (high - low)
