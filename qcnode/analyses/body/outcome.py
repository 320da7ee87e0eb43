"""From readings to published values, withheld ones, and the findings that explain them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from qcnode.analyses.body import figures, projections
from qcnode.analyses.body.ensemble import KIND
from qcnode.analyses.body.readings import Survey, calibrated, survey
from qcnode.analyses.body.slabs import Compartment
from qcnode.analyses.body.stations import Station
from qcnode.domain.results import Fault, Finding, Measurement, StudyOutcome, Withheld
from qcnode.domain.vocabulary import Quantity, Severity
from qcnode.inference.models import Models

Listed = tuple[str, Finding]


def measure_stations(
    models: Models, stations: Sequence[Station], height_m: float | None = None
) -> StudyOutcome:
    model = models[KIND]
    found = survey(model, stations, models.own(projections.KIND))
    heights_mm = found.slabs.axes[0].centres_mm

    def under(slabs: NDArray[np.bool_], finding: Finding) -> Listed:
        """Under the series whose middle is nearest to these slabs."""
        middle = np.median(heights_mm[slabs] if slabs.any() else heights_mm)
        nearest = min(stations, key=lambda one: abs(np.mean(one.height_range_mm) - middle))
        return nearest.first.series_uid, finding

    measurements: list[Measurement] = []
    withheld: list[Withheld] = []
    findings: list[Listed] = []
    for reading in found.readings:
        if reason := found.withheld(reading):
            withheld.append(reason)
        elif reading.quantity is Quantity.LIVER_FAT and stations[0].enhanced:
            withheld.append(Withheld(reading.quantity, Fault.NOT_MEASURED))
            message = "Liver fat was not measured: a contrast agent changes the signal fraction."
            findings.append(
                under(reading.slabs, Finding(Fault.NOT_MEASURED, Severity.INFO, message))
            )
        else:
            measurement, doubt = calibrated(reading)
            if height_m and reading.quantity.unit == "L" and reading.in_view_mm is None:
                index = round(measurement.value / height_m**2, 3)
                measurement = replace(measurement, per_height_squared=index)
            measurements.append(measurement)
            if doubt:
                message = f"{measurement.label} is uncertain: {doubt}."
                findings.append(
                    under(
                        reading.slabs,
                        Finding(Fault.UNCERTAIN_MEASUREMENT, Severity.WARNING, message),
                    )
                )

    findings += _swaps(found, stations)
    findings += [
        under(slabs, finding) for slabs, finding in _coverage(found, measurements, withheld)
    ]
    return StudyOutcome(
        findings=tuple(findings),
        measurements=tuple(measurements),
        withheld=tuple(withheld),
        indicators=dict(_indicators(found)),
        models=tuple(
            dict.fromkeys([model.version, *(one.model.version for one in found.readings)])
        ),
        figures=figures.draw(found.slabs, found.segmentation, found.swapped)
        if found.readings
        else (),
    )


def _indicators(found: Survey) -> Iterator[tuple[str, float]]:
    """Adipose tissue is much the same in everyone, so a shift in its fraction is the scanner's."""
    slabs, pure = found.slabs, found.segmentation.shares[:, Compartment.SUBCUTANEOUS_FAT] > 0.95
    if slabs.fat is not None and pure.sum() > 500 and not found.swapped.any():
        fractions = slabs.fat[pure] / np.maximum(slabs.total[pure], 1e-6)
        yield "adipose_fat_fraction", round(100 * float(np.median(fractions)), 2)


def _swaps(found: Survey, stations: Sequence[Station]) -> Iterator[Listed]:
    """A slab is blamed on the station that it mostly came from, and a few at a seam on none."""
    up = found.slabs.axes[0]
    ranges = np.array([station.height_range_mm for station in stations])
    depths = np.minimum(up.centres_mm - ranges[:, :1], ranges[:, 1:] - up.centres_mm)
    counts = np.bincount(depths.argmax(axis=0)[found.swapped], minlength=len(stations))
    for station, count in zip(stations, counts, strict=True):
        if count and count >= min(4, counts.max()):
            message = (
                f"Fat and water are swapped over about {count * up.width_mm:.0f} mm of this "
                "station. Values that depend on that stretch are withheld."
            )
            yield station.first.series_uid, Finding(Fault.FAT_WATER_SWAP, Severity.WARNING, message)


def _coverage(
    found: Survey, measurements: Sequence[Measurement], withheld: Sequence[Withheld]
) -> Iterator[tuple[NDArray[np.bool_], Finding]]:
    note = Finding(Fault.INCOMPLETE_COVERAGE, Severity.INFO, "")
    if any(one.reason is Fault.INCOMPLETE_COVERAGE for one in withheld):
        gap_mm = found.gaps.sum() * found.slabs.axes[0].width_mm
        message = f"About {gap_mm:.0f} mm were not scanned. Volumes across the gap are withheld."
        yield found.gaps, replace(note, severity=Severity.WARNING, message=message)
    partial = {one.quantity for one in measurements if one.length_mm is not None}
    readings = [reading for reading in found.readings if reading.quantity in partial]
    for cut, cause in [
        (True, "The field of view cuts the body"),
        (False, "The scan does not cover the whole range"),
    ]:
        if affected := [reading for reading in readings if reading.cut is cut]:
            names = ", ".join(reading.quantity.label.lower() for reading in affected)
            yield (
                affected[0].slabs,
                replace(note, message=f"{cause}. Only the part in view is given for: {names}."),
            )
    if not found.readings:
        message = "Nothing was measured: the scan shows too little of the liver, abdomen or thighs."
        yield found.gaps, replace(note, message=message)
