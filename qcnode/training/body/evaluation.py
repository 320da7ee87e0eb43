"""Calibrating and scoring an ensemble on simulated studies of held-out people."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict

import numpy as np

from qcnode.analyses.body import stations
from qcnode.analyses.body.readings import Reading, Survey, calibrated, survey
from qcnode.domain.errors import ModelError
from qcnode.domain.vocabulary import Quantity
from qcnode.inference.models import Model
from qcnode.training.body.people import People, Study
from qcnode.uncertainty.calibration import calibrate


def calibrate_body(
    model: Model, people: People, variations: int, rng: np.random.Generator
) -> dict[str, object]:
    pairs = defaultdict(list)
    for study, found in _surveys(model, people, variations, rng):
        for reading, truth in _answerable(study, found):
            pairs[reading.quantity].append((reading.estimate.mean, reading.estimate.sd, truth))
    if rare := [quantity for quantity in Quantity if len(pairs[quantity]) < 3]:
        raise ModelError(
            f"the ensemble measures {', '.join(rare)} too seldom to calibrate: train it for longer"
        )
    return {
        "calibrated_on": "simulated scans, not on patients",
        "calibration": {
            quantity: asdict(calibrate(*np.transpose(pairs[quantity]), people=len(people.torsos)))
            for quantity in Quantity
        },
    }


def evaluate_body(
    model: Model, people: People, variations: int, rng: np.random.Generator
) -> dict[str, object]:
    rows, imagined, caught = defaultdict(list), [], []
    for study, found in _surveys(model, people, variations, rng):
        imagined.append(found.swapped.any())
        for reading, truth in _answerable(study, found):
            one, _ = calibrated(model, reading)
            error = abs(one.value - truth)
            rows[one.quantity].append(
                (
                    error,
                    error / truth,
                    one.lower <= truth <= one.upper,
                    (one.upper - one.value) / truth,
                    one.uncertain,
                )
            )
    for _, found in _surveys(model, people, max(1, variations // 3), rng, swapped_stations=(0,)):
        caught.append(found.swapped.any())

    figures: dict[str, object] = {}
    for quantity, of_quantity in rows.items():
        error, relative, covered, half_width, flagged = np.transpose(of_quantity)
        figures[quantity] = {
            "studies": len(error),
            "mean_absolute_error": f"{error.mean():.2f} {quantity.unit}",
            "mean_relative_error": f"{relative.mean():.1%}",
            "covered_by_interval": f"{covered.mean():.0%}",
            "median_half_width": f"{np.median(half_width):.0%}",
            "flagged_uncertain": f"{flagged.mean():.0%}",
        }
    return figures | {
        "swaps_caught": f"{sum(caught)} of {len(caught)}",
        "swaps_imagined": f"{sum(imagined)} of {len(imagined)}",
    }


def _surveys(
    model: Model,
    people: People,
    variations: int,
    rng: np.random.Generator,
    *,
    swapped_stations: tuple[int, ...] = (),
) -> Iterator[tuple[Study, Survey]]:
    for person in list(people.torsos) * variations:
        study = people.study(person, rng, swapped_stations=swapped_stations)
        yield study, survey(model, stations.choose(stations.pair(study.stacks)))


def _answerable(study: Study, found: Survey) -> Iterator[tuple[Reading, float]]:
    """The readings that would be published as whole, each with its true value."""
    truths = study.body.volumes_l() | {Quantity.LIVER_FAT: study.liver_fat_percent}
    for reading in found.readings:
        if (
            reading.quantity in truths
            and reading.in_view_mm is None
            and not found.withheld(reading)
        ):
            yield reading, truths[reading.quantity]
