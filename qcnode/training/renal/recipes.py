"""From tissue maps and masks to a model folder. The shipped model was made by this."""

from dataclasses import asdict
from pathlib import Path

import numpy as np
from torch import nn

from qcnode.domain.errors import ModelError
from qcnode.inference.models import Model
from qcnode.training.body.people import People, read_people
from qcnode.training.export import export_network, write_description
from qcnode.training.loop import Run
from qcnode.training.renal import evaluation
from qcnode.training.renal.cases import abdomens, read_cases, simulate_cases
from qcnode.training.renal.networks import STAGES, Lessons, train_stage
from qcnode.uncertainty.agreement import Comparison
from qcnode.uncertainty.calibration import ON_SIMULATION, calibrate

_SCORED_VARIATIONS = 10


def train(anatomy: Path, masks: Path | None, run: Run, out: Path, *, variations: int) -> None:
    real, people = Lessons.of(read_cases(masks) if masks else ()), read_people(anatomy)
    rng = np.random.default_rng(run.seed)
    simulated = Lessons.of(simulate_cases(abdomens(people["train"]), variations, rng))
    for name, stage in STAGES.items():
        for member in range(stage.members):
            network = nn.Sequential(train_stage(name, member, simulated, real, run), nn.Sigmoid())
            export_network(network, (stage.inputs, *stage.size), out / f"{name}{member}.onnx")
    calibrate_on_simulation(out, people["calibration"], run.seed)


def calibrate_on_simulation(folder: Path, people: People, seed: int) -> None:
    description = {"name": "qcnode-renal"}
    write_description(folder, description)
    torsos, rng = abdomens(people), np.random.default_rng([seed, 1])
    seen = evaluation.simulated(Model(folder), torsos, _SCORED_VARIATIONS, rng)
    if len(flows := [flow for one in seen for flow in one.flows]) < 5:
        raise ModelError("the cascade finds cortex too seldom to calibrate: train it for longer")
    calibration = calibrate(Comparison.of(flows), people=len(torsos), on=ON_SIMULATION)
    write_description(folder, description | {"calibration": asdict(calibration)})


def evaluate(model: Model, source: Path, out: Path) -> dict[str, object]:
    """On a folder of tissue maps, or on a table of masks."""
    if source.is_dir():
        torsos, rng = abdomens(read_people(source)["test"]), np.random.default_rng(2)
        return evaluation.score(
            model, evaluation.simulated(model, torsos, _SCORED_VARIATIONS, rng), out
        )
    if not (cases := list(read_cases(source))):
        raise ModelError(f"{source} lists no case")
    return evaluation.score(model, evaluation.masked(model, cases), out)
