"""From tissue maps or a site's references to a model folder, and its score."""

import logging
import shutil
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from qcnode.analyses.body import projections
from qcnode.analyses.body.ensemble import KIND
from qcnode.analyses.body.slabs import COLUMNS, ROWS, join
from qcnode.domain.errors import ModelError
from qcnode.domain.vocabulary import BODY_COMPOSITION
from qcnode.inference.models import Model, Models
from qcnode.training.body import evaluation
from qcnode.training.body.examples import simulate_examples
from qcnode.training.body.members import train_member
from qcnode.training.body.network import Deployed
from qcnode.training.body.people import People, read_people
from qcnode.training.body.references import Reference, read_references
from qcnode.training.body.regression import Cohort, train_fold
from qcnode.training.export import export_network, write_description
from qcnode.training.loop import Run
from qcnode.uncertainty.agreement import Comparison
from qcnode.uncertainty.calibration import ON_REFERENCES, ON_SIMULATION, calibrate

log = logging.getLogger(__name__)

_SCORED_VARIATIONS = 20
_LEAST_REFERENCES = 10


def train_slabs(anatomy: Path, run: Run, out: Path, *, members: int, variations: int) -> None:
    """The shipped model was made by this."""
    people = read_people(anatomy)
    slabs = simulate_examples(people["train"], variations, np.random.default_rng(run.seed))
    for number in range(members):
        member = Deployed(train_member(number, slabs, run))
        export_network(member, (3, ROWS, COLUMNS), out / f"member{number}.onnx")
    calibrate_on_simulation(out, people["calibration"], run.seed)


def calibrate_on_simulation(folder: Path, people: People, seed: int) -> None:
    description = {"name": "qcnode-body"}
    write_description(folder, description)
    rng = np.random.default_rng([seed, 1])
    studies = evaluation.simulated(Model(folder), people, _SCORED_VARIATIONS, rng)
    calibration = evaluation.calibrations(studies, ON_SIMULATION, least=3)
    if rare := [quantity for quantity in BODY_COMPOSITION if quantity not in calibration]:
        raise ModelError(
            f"the ensemble measures {', '.join(rare)} too seldom to calibrate: train it for longer"
        )
    write_description(folder, description | {"calibration": calibration})


def train_projections(
    studies: Path, table: Path, run: Run, out: Path, *, members: int
) -> dict[str, object]:
    """Returns the scores of the cross-validation, which also gives the calibration."""
    references = read_references(studies, table)
    targets = list(dict.fromkeys(name for one in references for name in one.values))
    usable = list(_pictured(references))
    values = np.array(
        [[one.values.get(name, np.nan) for name in targets] for one, _ in usable], np.float32
    )
    counts = np.isfinite(values).reshape(-1, len(targets)).sum(axis=0)
    if rare := [
        name for name, count in zip(targets, counts, strict=True) if count < _LEAST_REFERENCES
    ]:
        raise ModelError(
            f"{rare[0]} has fewer than {_LEAST_REFERENCES} values with water and fat images"
        )
    cohort = Cohort(np.stack([one for _, one in usable]), values, [one.person for one, _ in usable])

    folds, unseen = cohort.folds(members, run.seed), np.zeros((2, *values.shape))
    for fold in range(members):
        network = train_fold(cohort, fold, members, run)
        unseen[:, folds == fold] = network.predict(cohort.pictures[folds == fold])
        export_network(network, projections.SHAPE, out / f"member{fold}.onnx")
    calibration, figures = {}, {}
    for column, name in enumerate(targets):
        known = np.isfinite(values[:, column])
        means, variances = unseen[:, known, column]
        comparison = Comparison(means, np.sqrt(variances), values[known, column])
        people = len(set(np.array(cohort.people)[known]))
        calibration[name] = asdict(
            calibrate(comparison, people=people, on=ON_REFERENCES.format(known.sum()))
        )
        figures[name] = comparison.figures
    write_description(
        out, {"name": "qcnode-projections", "targets": targets, "calibration": calibration}
    )
    return {"cross-validation, before calibration": figures}


def _pictured(references: list[Reference]) -> Iterator[tuple[Reference, np.ndarray]]:
    for done, reference in enumerate(references, 1):
        with reference.stations() as stations:
            if stations and stations[0].separated:
                yield reference, projections.picture(join(stations))
        if done % 100 == 0:
            log.info("read %d of %d studies", done, len(references))


def calibrate_on_references(
    model: Model, studies: Path, table: Path, out: Path
) -> dict[str, object]:
    """A copy of the model. A quantity with too few references keeps the calibration that it has."""
    known = evaluation.referenced(model, read_references(studies, table))
    calibration = evaluation.calibrations(known, ON_REFERENCES, least=_LEAST_REFERENCES)
    if not calibration:
        raise ModelError(
            f"no quantity was measured whole in {_LEAST_REFERENCES} studies that have a reference. "
            f"The columns that count are {', '.join(BODY_COMPOSITION)}"
        )
    if out.resolve() != model.folder.resolve():
        shutil.copytree(
            model.folder, out, ignore=shutil.ignore_patterns("*.md"), dirs_exist_ok=True
        )
    write_description(
        out, model.description | {"calibration": model.description["calibration"] | calibration}
    )
    return calibration


def evaluate(models: Models, folder: Path, table: Path | None, out: Path) -> dict[str, object]:
    model = models[KIND]
    if table:
        references = read_references(folder, table)
        return evaluation.score(
            evaluation.referenced(model, references, models.own(projections.KIND)), out
        )
    people, rng = read_people(folder)["test"], np.random.default_rng(2)
    figures = evaluation.score(evaluation.simulated(model, people, _SCORED_VARIATIONS, rng), out)
    swapped = evaluation.simulated(
        model, people, _SCORED_VARIATIONS // 3, rng, swapped_stations=(0,)
    )
    caught = [one.found.swapped.any() for one in swapped]
    plain = evaluation.simulated(model, replace(people, varied=False), _SCORED_VARIATIONS // 3, rng)
    return figures | {
        "planted_swaps_caught": f"{sum(caught)} of {len(caught)}",
        "unvaried": evaluation.score(plain, out / "unvaried"),
    }
