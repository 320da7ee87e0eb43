"""The paper's ablation, and the slab ensemble beside it, on the same held-out people."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from qcnode.analyses.body import stations
from qcnode.analyses.body.projections import picture
from qcnode.analyses.body.readings import survey
from qcnode.analyses.body.slabs import join
from qcnode.domain.stack import Pixels
from qcnode.domain.vocabulary import BODY_COMPOSITION
from qcnode.inference.models import Model
from qcnode.training.body.evaluation import answerable
from qcnode.training.body.people import People, Study, read_people
from qcnode.training.body.regression import Cohort, Regressor, train_fold
from qcnode.training.loop import Run
from qcnode.uncertainty.agreement import Comparison
from qcnode.uncertainty.calibration import calibrate
from qcnode.uncertainty.plots import plot_methods

log = logging.getLogger(__name__)

_SCORED_VARIATIONS = 12


def ablate(
    slab_model: Model, anatomy: Path, run: Run, out: Path, *, members: int, variations: int
) -> dict[str, object]:
    people, rng = read_people(anatomy), np.random.default_rng(run.seed)
    training = _cohort(_studies(people["train"], variations, rng))
    held_out = [
        list(_studies(people[one], _SCORED_VARIATIONS, rng)) for one in ("calibration", "test")
    ]
    cohorts = [_cohort(iter(studies)) for studies in held_out]

    # Each method's means and variances, for the calibration studies and for the test studies.
    methods = {"slabs": [_by_slabs(slab_model, studies) for studies in held_out]}
    for loss, least_squares in (("least squares", True), ("mean-variance", False)):
        trained = [
            train_fold(training, fold, members, run, least_squares=least_squares)
            for fold in range(members)
        ]
        for size, networks in (("one network", trained[:1]), ("ensemble", trained)):
            methods[f"{loss}, {size}"] = [
                _pooled(networks, one.pictures, least_squares) for one in cohorts
            ]

    results: dict[str, dict[str, Comparison]] = {}
    for column, quantity in enumerate(BODY_COMPOSITION):
        truths = [one.targets[:, column].astype(float) for one in cohorts]
        known = [np.isfinite(one[0, :, column]) for one in methods["slabs"]]
        if min(one.sum() for one in known) < 3:
            continue
        for name, estimates in methods.items():
            tuning, test = (
                Comparison(one[0, kept, column], np.sqrt(one[1, kept, column]), truth[kept])
                for one, truth, kept in zip(estimates, truths, known, strict=True)
            )
            scale = calibrate(tuning, people=len(people["calibration"].torsos), on="").scale
            scaled = Comparison(test.values, scale * test.sds, test.truths)
            results.setdefault(quantity, {})[name] = scaled
    plot_methods(results, out / "ablation.png")
    return {
        quantity: {name: one.figures for name, one in each.items()}
        for quantity, each in results.items()
    }


def _studies(people: People, variations: int, rng: np.random.Generator) -> Iterator[Study]:
    for done in range(1, variations + 1):
        yield from (people.study(person, rng) for person in people.torsos)
        log.info("simulated %d of %d variations of each person", done, variations)


def _cohort(studies: Iterator[Study]) -> Cohort:
    pictures, targets, people = zip(
        *(
            (
                picture(join(stations.choose(stations.pair(one.stacks)))),
                [one.truths.get(quantity, np.nan) for quantity in BODY_COMPOSITION],
                one.person,
            )
            for one in studies
        ),
        strict=True,
    )
    return Cohort(np.stack(pictures), np.array(targets, np.float32), people)


def _by_slabs(model: Model, studies: Sequence[Study]) -> Pixels:
    estimates = np.full((2, len(studies), len(BODY_COMPOSITION)), np.nan, np.float32)
    for row, study in enumerate(studies):
        found = survey(model, stations.choose(stations.pair(study.stacks)))
        for reading, _ in answerable(found, study.truths):
            column = BODY_COMPOSITION.index(reading.quantity)
            estimates[:, row, column] = reading.estimate.mean, reading.estimate.sd**2
    return estimates


def _pooled(networks: Sequence[Regressor], pictures: Pixels, least_squares: bool) -> Pixels:
    """One least-squares network has no variance, so it gets the same for every study."""
    means, variances = np.stack([one.predict(pictures) for one in networks], axis=1)
    expected = float(len(networks) == 1) if least_squares else variances.mean(axis=0)
    return np.stack([means.mean(axis=0), expected + means.var(axis=0)])
