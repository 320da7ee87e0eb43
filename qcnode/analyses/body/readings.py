"""Deciding which values a set of stations supports, and stating them with their uncertainty."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from qcnode.analyses.body.ensemble import LONGEST_THIGH_MM, Segmentation, segment
from qcnode.analyses.body.liver import estimate_liver_fat, liver_slabs
from qcnode.analyses.body.projections import estimate_targets
from qcnode.analyses.body.slabs import Landmark, Slabs, join
from qcnode.analyses.body.stations import Station
from qcnode.analyses.body.swaps import find_swaps
from qcnode.analyses.body.volumes import DEFINITIONS, estimate_volume, extent
from qcnode.domain.results import Fault, Measurement, Withheld
from qcnode.domain.vocabulary import Quantity
from qcnode.inference.models import Model
from qcnode.uncertainty.calibration import UNUSUAL, Calibration
from qcnode.uncertainty.ensemble import Estimate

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
    model: Model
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


def survey(model: Model, stations: Sequence[Station], projections: Model | None = None) -> Survey:
    """A site's `projections` give the whole values that they have learnt. All checks still hold."""
    slabs = join(stations)
    swapped = find_swaps(model, slabs)
    segmentation = segment(model, slabs, swapped)
    readings = list(_volumes(model, slabs, segmentation)) if slabs.fat is not None else []
    if estimate := estimate_liver_fat(slabs, segmentation):
        if stations[0].separated and estimate.mean > _SWAPPED_LIVER_PERCENT:
            swapped = swapped | liver_slabs(segmentation)
        readings.append(
            Reading(
                quantity=Quantity.LIVER_FAT,
                estimate=estimate,
                model=model,
                slabs=liver_slabs(segmentation),
                doubt=_liver_doubt(estimate.mean, stations[0]),
            )
        )
    if projections and slabs.fat is not None and not swapped.any():
        learnt = estimate_targets(projections, slabs)
        readings = [
            replace(one, estimate=learnt[one.quantity], model=projections)
            if one.quantity in learnt and one.in_view_mm is None
            else one
            for one in readings
        ]
    return Survey(slabs=slabs, segmentation=segmentation, swapped=swapped, readings=readings)


def calibrated(reading: Reading) -> tuple[Measurement, str | None]:
    """With the reason why it is uncertain, if it is."""
    calibration = Calibration(**reading.model.description["calibration"][reading.quantity])
    floors = (
        {"least_sd": _LEAST_LIVER_SD, "lowest": -np.inf} if reading.quantity.unit == "%" else {}
    )
    measurement = calibration.measurement(reading.quantity, reading.estimate, **floors)
    doubt = reading.doubt or (UNUSUAL if measurement.uncertain else None)
    return replace(measurement, uncertain=bool(doubt), length_mm=reading.in_view_mm), doubt


def _volumes(model: Model, slabs: Slabs, segmentation: Segmentation) -> Iterator[Reading]:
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
                model=model,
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
