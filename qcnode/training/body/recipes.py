"""From tissue maps to a model folder, and its score. The shipped model was made by this."""

from pathlib import Path

import numpy as np

from qcnode.analyses.body.slabs import COLUMNS, ROWS
from qcnode.inference.models import Model
from qcnode.training.body.evaluation import calibrate_body, evaluate_body
from qcnode.training.body.examples import simulate_examples
from qcnode.training.body.members import train_member
from qcnode.training.body.network import Deployed
from qcnode.training.body.people import read_people
from qcnode.training.export import export_network, write_description
from qcnode.training.loop import Run

_SCORED_VARIATIONS = 20


def train(anatomy: Path, run: Run, out: Path, *, members: int, variations: int) -> None:
    people = read_people(anatomy)
    slabs = simulate_examples(people["train"], variations, np.random.default_rng(run.seed))
    for number in range(members):
        member = Deployed(train_member(number, slabs, run))
        export_network(member, (3, ROWS, COLUMNS), out / f"member{number}.onnx")
    description = {"name": "qcnode-body"}
    write_description(out, description)
    rng = np.random.default_rng([run.seed, 1])
    write_description(
        out,
        description | calibrate_body(Model(out), people["calibration"], _SCORED_VARIATIONS, rng),
    )


def evaluate(model: Model, anatomy: Path) -> dict[str, object]:
    return evaluate_body(
        model, read_people(anatomy)["test"], _SCORED_VARIATIONS, np.random.default_rng(2)
    )
