"""From slices to a model folder, and its scores. The shipped model was made by these."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from qcnode.domain.errors import ModelError
from qcnode.inference.models import Model
from qcnode.training.body.people import People, read_people
from qcnode.training.encoder import byol, evaluation, plots, vit
from qcnode.training.encoder.classifier import fine_tune
from qcnode.training.encoder.comparison import compare_starts
from qcnode.training.encoder.packaging import package
from qcnode.training.encoder.simulated import simulated_slices
from qcnode.training.encoder.slices import Slice
from qcnode.training.loop import Run

_DIXON_VARIATIONS = 4

Splits = Mapping[str, list[Slice]]


def train_encoder(splits: Splits, run: Run) -> Path:
    return byol.pretrain(vit.public_encoder(), _needed(splits, "train"), run)


def train_classifier(
    splits: Splits, encoder: Path, anatomy: Path | None, run: Run, out: Path
) -> None:
    real, tuning = _needed(splits, "train"), _needed(splits, "tune")
    people = read_people(anatomy)["train"] if anatomy else People({})
    simulated = simulated_slices(people, _DIXON_VARIATIONS, np.random.default_rng(run.seed))
    package(
        fine_tune(vit.load_encoder(encoder), real, simulated, run), real, simulated, tuning, out
    )


def evaluate_classifier(model: Model, splits: Splits, out: Path) -> dict[str, object]:
    _needed(splits, "test", "external")
    seen = {
        name: evaluation.classify(model, splits[name])
        for name in ("test", "external")
        if name in splits
    }
    together = [pair for one in seen.values() for pair in one]
    out.mkdir(parents=True, exist_ok=True)
    answers = {head: rows for head, rows in evaluation.answers(together).items() if rows}
    if answers:
        plots.plot_confusion(answers, out / "confusion.png")
        plots.plot_reliability(answers, out / "reliability.png")
    return {name: evaluation.score(model, one) for name, one in {"all": together, **seen}.items()}


def evaluate_pretraining(
    splits: Splits, encoder: Path, run: Run, out: Path, *, byol_steps: int
) -> dict[str, object]:
    train, test = (
        [one for one in _needed(splits, *names) if not one.foreign]
        for names in (["train"], ["test", "external"])
    )
    starts = list(compare_starts(train, test, encoder, run, byol_steps=byol_steps))
    out.mkdir(parents=True, exist_ok=True)
    plots.plot_correlations(
        {one.name: one.embeddings.numpy() for one in starts}, test, out / "correlations.png"
    )
    return {one.name: one.accuracies for one in starts}


def _needed(splits: Splits, *names: str) -> list[Slice]:
    if slices := [one for name in names for one in splits.get(name, ())]:
        return slices
    raise ModelError(f"no slice falls to the {names[0]} split: that takes about 20 people or more")
