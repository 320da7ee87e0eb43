"""Each model from its data to its folder. The shipped models were made by these."""

from pathlib import Path

import numpy as np

from qcnode.analyses.body.slabs import COLUMNS, ROWS
from qcnode.inference.models import Model
from qcnode.training.body import evaluation, examples, members, network
from qcnode.training.body.people import read_people
from qcnode.training.encoder import byol, calibration, classifier, packaging, vit
from qcnode.training.encoder.evaluation import evaluate_classifier
from qcnode.training.encoder.simulated import simulated_slices
from qcnode.training.encoder.slices import read_manifest
from qcnode.training.export import export_network, write_description
from qcnode.training.loop import Run

_DIXON_VARIATIONS = 4
_SCORED_VARIATIONS = 24


def train_encoder(manifest: Path, run: Run) -> Path:
    slices = read_manifest(manifest, "train")
    return byol.pretrain(vit.public_encoder(), slices, run)


def train_classifier(manifest: Path, encoder: Path, anatomy: Path, run: Run, out: Path) -> None:
    real = read_manifest(manifest, "train")
    tuning, _ = calibration.halves(read_manifest(manifest, "val"))
    simulated = simulated_slices(
        read_people(anatomy)["train"], _DIXON_VARIATIONS, np.random.default_rng(run.seed)
    )
    trained = classifier.fine_tune(vit.load_encoder(encoder), real, simulated, run)
    packaging.package(trained, real, simulated, tuning, out)


def train_body(anatomy: Path, run: Run, out: Path, *, size: int, variations: int) -> None:
    people = read_people(anatomy)
    slabs = examples.simulate_examples(people["train"], variations, np.random.default_rng(run.seed))
    for number in range(size):
        member = network.Deployed(members.train_member(number, slabs, run))
        export_network(member, (3, ROWS, COLUMNS), out / f"member{number}.onnx")
    description = {"name": "qcnode-body"}
    write_description(out, description)
    rng = np.random.default_rng([run.seed, 1])
    write_description(
        out,
        description
        | evaluation.calibrate_body(Model(out), people["calibration"], _SCORED_VARIATIONS, rng),
    )


def score_classifier(model: Model, manifest: Path) -> dict[str, object]:
    _, unseen = calibration.halves(read_manifest(manifest, "val"))
    return {
        "val, the half not tuned on": evaluate_classifier(model, unseen),
        "external": evaluate_classifier(model, read_manifest(manifest, "external")),
    }


def score_body(model: Model, anatomy: Path) -> dict[str, object]:
    rng = np.random.default_rng(2)
    return evaluation.evaluate_body(model, read_people(anatomy)["test"], _SCORED_VARIATIONS, rng)
