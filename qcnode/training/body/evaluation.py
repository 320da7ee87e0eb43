"""Calibrating and scoring an ensemble on studies whose true values are known."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from qcnode.analyses.body import stations
from qcnode.analyses.body.readings import Reading, Survey, calibrated, survey
from qcnode.inference.models import Model
from qcnode.training.body.people import People
from qcnode.training.body.references import Reference
from qcnode.uncertainty.agreement import Comparison
from qcnode.uncertainty.calibration import calibrate
from qcnode.uncertainty.plots import plot_agreement


@dataclass(frozen=True)
class Known:
    person: str
    found: Survey
    truths: Mapping[str, float]


def simulated(
    model: Model,
    people: People,
    variations: int,
    rng: np.random.Generator,
    *,
    swapped_stations: tuple[int, ...] = (),
) -> Iterator[Known]:
    for person in list(people.torsos) * variations:
        study = people.study(person, rng, swapped_stations=swapped_stations)
        yield Known(
            person, survey(model, stations.choose(stations.pair(study.stacks))), study.truths
        )


def referenced(
    model: Model, references: Sequence[Reference], projections: Model | None = None
) -> Iterator[Known]:
    for reference in references:
        with reference.stations() as found:
            if found:
                yield Known(reference.person, survey(model, found, projections), reference.values)


def answerable(found: Survey, truths: Mapping[str, float]) -> Iterator[tuple[Reading, float]]:
    """The readings that would be published as whole, each with its true value."""
    for reading in found.readings:
        if (
            reading.quantity in truths
            and reading.in_view_mm is None
            and not found.withheld(reading)
        ):
            yield reading, truths[reading.quantity]


def calibrations(studies: Iterable[Known], on: str, *, least: int) -> dict[str, object]:
    """For each quantity that at least `least` of the studies give."""
    rows, people = defaultdict(list), defaultdict(set)
    for study in studies:
        for reading, truth in answerable(study.found, study.truths):
            rows[reading.quantity].append((reading.estimate.mean, reading.estimate.sd, truth))
            people[reading.quantity].add(study.person)
    return {
        quantity: asdict(
            calibrate(Comparison.of(each), people=len(people[quantity]), on=on.format(len(each)))
        )
        for quantity, each in rows.items()
        if len(each) >= least
    }


def score(studies: Iterable[Known], out: Path) -> dict[str, object]:
    rows, flags, swaps = defaultdict(list), defaultdict(list), []
    for study in studies:
        swaps.append(study.found.swapped.any())
        for reading, truth in answerable(study.found, study.truths):
            stated, _ = calibrated(reading)
            rows[stated.quantity].append((stated.value, stated.sd, truth))
            flags[stated.quantity].append(stated.uncertain)
    comparisons = {quantity: Comparison.of(each) for quantity, each in rows.items()}
    if comparisons:
        named = {f"{one.label}, {one.unit}": each for one, each in comparisons.items()}
        plot_agreement(named, out / "body.png")
    figures: dict[str, object] = {}
    for quantity, one in comparisons.items():
        thirds = np.array_split(np.array(flags[quantity])[one.truths.argsort()], 3)
        by_size = [f"{third.sum()} of {len(third)}" for third in thirds]
        figures[quantity] = one.figures | {"flagged_from_small_to_large": by_size}
    return figures | {"studies_with_a_swap": f"{sum(swaps)} of {len(swaps)}"}
