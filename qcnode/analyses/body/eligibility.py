"""Where the method ends: the studies that are not measured at all."""

from collections.abc import Sequence

import numpy as np

from qcnode.analyses.body.stations import Station
from qcnode.domain.results import Fault, Finding, SeriesResult
from qcnode.domain.series import Series
from qcnode.domain.vocabulary import Anatomy, Severity

_TRUNK_AND_THIGHS = {Anatomy.CHEST, Anatomy.ABDOMEN, Anatomy.PELVIS, Anatomy.HIP, Anatomy.THIGH}
_SMALLEST_MM = (220, 130, 24)  # across, front to back, and along the body
_COARSEST_MM = 12.5
_LARGEST_MM = (900, 900, 2500)
_ADULT_YEARS = 18


def spans_a_body(station: Station) -> bool:
    size_mm = np.ptp(station.geometry.bounds_mm, axis=0)
    return bool(
        (size_mm >= _SMALLEST_MM).all()
        and (size_mm <= _LARGEST_MM).all()
        and max(station.geometry.spacing_mm) <= _COARSEST_MM
    )


def find_obstacle(
    series: Sequence[Series],
    results: Sequence[SeriesResult],
    pairs: Sequence[Station],
    stations: Sequence[Station],
) -> Finding | None:
    if len(frozenset().union(*(one.patient_ids for one in series))) > 1:
        message = "Nothing was measured: the images of this study carry different patient IDs."
        return Finding(Fault.MIXED_PATIENTS, Severity.ERROR, message)
    used = {stack.series_uid for station in stations for stack in (station.first, station.second)}
    seen = {
        stack.anatomy.predicted for one in results if one.series_uid in used for stack in one.stacks
    }
    if not pairs:
        why = "no water and fat images, or in-phase and opposed-phase images, have the same slices"
    elif not stations or np.ptp([station.height_range_mm for station in stations]) > _LARGEST_MM[2]:
        why = "the images do not cover a cross-section of a body finely enough"
    elif not seen & _TRUNK_AND_THIGHS:
        why = "the images were not recognised as a trunk or thighs"
    elif (series[0].subject.age_years or _ADULT_YEARS) < _ADULT_YEARS:
        why = "the model has learnt from adults only"
    else:
        return None
    return Finding(Fault.NOT_MEASURED, Severity.INFO, f"Body composition was not measured: {why}.")
