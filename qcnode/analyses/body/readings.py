"""Deciding which values a set of stations supports, and stating them with their uncertainty."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from qcnode.analyses.body.ensemble import LONGEST_THIGH_MM, Segmentation, segment
from qcnode.analyses.body.liver import estimate_liver_fat, liver_slabs
from qcnode.analyses.body.slabs import Landmark, Slabs, join
from qcnode.analyses.body.stations import Station
from qcnode.analyses.body.swaps import find_swaps
from qcnode.analyses.body.volumes import DEFINITIONS, estimate_volume, extent
from qcnode.domain.results import Fault, Measurement, Withheld
from qcnode.domain.vocabulary import Quantity
from qcnode.inference.models import Model
from qcnode.uncertainty.calibration import Calibration
from qcnode.uncertainty.ensemble import Z_95, Estimate

_SHORTEST_MM = 24
_HIP_IN_SIGHT_MM = 60
_SWAPPED_LIVER_PERCENT = 60  # the liver can swap on its own, and none is this fat
_LEAST_LIVER_SD = 0.4  # simulated livers are uniform, so calibration alone would promise too much
_THIGHS_MM = 200  # a pelvic scan reaches less far below the hips


@dataclass(frozen=True, kw_only=True)
class Reading:
    """One quantity, before calibration."""

    quantity: Quantity
    estimate: Estimate
    slabs: NDArray[np.bool_]
    in_view_mm: float | None = None
    cut: bool = False
    doubt: str | None = None
    """A reason to distrust it that its variance knows nothing of."""


@dataclass(frozen=True, kw_only=True)
class Survey:
    slabs: Slabs
    segmentation: Segmentation
    swapped: NDArray[np.bool_]
    readings: list[Reading]

    @property
    def gaps(self) -> NDArray[np.bool_]:
        return self.slabs.scanned < 0.15

    def withheld(self, reading: Reading) -> Withheld | None:
        if (reading.slabs & self.swapped).any():
            return Withheld(reading.quantity, Fault.FAT_WATER_SWAP)
        if (reading.slabs & self.gaps).any() and reading.quantity is not Quantity.LIVER_FAT:
            return Withheld(reading.quantity, Fault.INCOMPLETE_COVERAGE)
        return None


def survey(model: Model, stations: Sequence[Station]) -> Survey:
    slabs = join(stations)
    swapped = find_swaps(model, slabs)
    segmentation = segment(model, slabs, swapped)
    readings = list(_volumes(slabs, segmentation)) if slabs.fat is not None else []
    if estimate := estimate_liver_fat(slabs, segmentation):
        if stations[0].separated and estimate.mean > _SWAPPED_LIVER_PERCENT:
            swapped = swapped | liver_slabs(segmentation)
        readings.append(
            Reading(
                quantity=Quantity.LIVER_FAT,
                estimate=estimate,
                slabs=liver_slabs(segmentation),
                doubt=_liver_doubt(estimate.mean, stations[0]),
            )
        )
    return Survey(slabs=slabs, segmentation=segmentation, swapped=swapped, readings=readings)


def calibrated(model: Model, reading: Reading) -> tuple[Measurement, str | None]:
    """With the reason why it is uncertain, if it is."""
    calibration = Calibration(**model.description["calibration"][reading.quantity])
    value, sd = reading.estimate.mean, reading.estimate.sd * calibration.scale
    doubt = reading.doubt
    if not doubt and calibration.is_unusual(value, sd):
        doubt = "the model is much less sure than is usual at this value"
    lowest = 0.0
    if reading.quantity is Quantity.LIVER_FAT:
        sd, lowest = max(sd, _LEAST_LIVER_SD), -np.inf
    measurement = Measurement(
        quantity=reading.quantity,
        value=round(value, 3),
        sd=round(sd, 3),
        lower=round(max(lowest, value - Z_95 * sd), 3),
        upper=round(value + Z_95 * sd, 3),
        uncertain=doubt is not None,
        calibrated_on=model.description["calibrated_on"],
        length_mm=reading.in_view_mm,
    )
    return measurement, doubt


def _volumes(slabs: Slabs, segmentation: Segmentation) -> Iterator[Reading]:
    knee, hip = (segmentation.height_mm(landmark) for landmark in (Landmark.KNEE, Landmark.HIP))
    thighs_mm = slabs.axes[0].within(knee, hip) @ slabs.scanned * slabs.axes[0].width_mm
    # Without the hip in sight, nothing tells thighs from calves.
    has_thighs = thighs_mm >= _THIGHS_MM and hip < slabs.axes[0].ends_mm[1] + _HIP_IN_SIGHT_MM
    too_long = thighs_mm > LONGEST_THIGH_MM
    for quantity, definition in DEFINITIONS.items():
        scanned = extent(quantity, slabs, segmentation)
        needs_thighs = definition.bottom[0] is Landmark.KNEE
        if scanned.length_mm >= _SHORTEST_MM and (has_thighs or not needs_thighs):
            yield Reading(
                quantity=quantity,
                estimate=estimate_volume(quantity, slabs, segmentation),
                slabs=scanned.slabs,
                in_view_mm=None if scanned.whole and not scanned.cut else round(scanned.length_mm),
                cut=scanned.cut,
                doubt="the knees were not found" if needs_thighs and too_long else None,
            )


def _liver_doubt(percent: float, station: Station) -> str | None:
    if station.separated:
        return None
    if (station.second.acquisition.echo_ms or 0) > (station.first.acquisition.echo_ms or np.inf):
        return "the opposed-phase echo comes after the in-phase one, so T2* decay counts as fat"
    if percent < -4:
        return "a clearly negative fraction suggests iron"
    return (
        "magnitude images cannot tell a fraction below 50% from one above" if percent > 40 else None
    )
