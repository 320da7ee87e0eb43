"""`qcnode train` and `qcnode evaluate`. They need the `train` extra."""

import json
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from qcnode.cli.options import Config
from qcnode.domain.errors import QcnodeError

if TYPE_CHECKING:
    from qcnode.inference.models import Model
    from qcnode.training.encoder.recipes import Splits

_ANATOMY = "A folder of tissue maps with its manifest.csv."
_PRETRAINED = Path("runs/encoder/encoder.safetensors")

Slices = Annotated[
    Path, typer.Argument(exists=True, help="A manifest of slices, or a folder of DICOM.")
]
Anatomy = Annotated[Path, typer.Argument(exists=True, file_okay=False, help=_ANATOMY)]
Encoder = Annotated[Path, typer.Option(exists=True, dir_okay=False, help="From `train encoder`.")]
Work = Annotated[
    Path, typer.Option(metavar="DIR", help="For checkpoints. A run goes on from its own.")
]
Out = Annotated[Path, typer.Option(metavar="DIR", help="The folder to write.")]
Steps = Annotated[int, typer.Option(min=1, help="How many batches to learn from.")]
Seed = Annotated[int, typer.Option(min=0, help="Of every random choice.")]


def _prepare() -> None:
    from qcnode.app.logs import start_logging

    if not all(
        map(find_spec, ("torch", "onnxscript", "safetensors", "huggingface_hub", "nibabel"))
    ):
        raise QcnodeError(
            'this command needs the train extra: pip install ".[train]" in a checkout'
        )
    start_logging()


train = typer.Typer(help="Train a model.", no_args_is_help=True, callback=_prepare)
evaluate = typer.Typer(
    help="Score a model on held-out data.", no_args_is_help=True, callback=_prepare
)


@train.command("encoder")
def train_encoder(
    slices: Slices,
    work: Work = _PRETRAINED.parent,
    steps: Steps = 400,
    seed: Seed = 0,
    config: Config = None,
) -> None:
    """Continue DINOv2-small by BYOL, without labels."""
    from qcnode.training.encoder import recipes
    from qcnode.training.loop import Run

    typer.echo(
        recipes.train_encoder(_splits(slices, config), Run(folder=work, steps=steps, seed=seed))
    )


@train.command("classifier")
def train_classifier(
    slices: Slices,
    out: Out,
    encoder: Encoder = _PRETRAINED,
    anatomy: Annotated[
        Path | None,
        typer.Option(exists=True, help=f"{_ANATOMY} Else Dixon is learnt from drawn bodies."),
    ] = None,
    work: Work = Path("runs/classifier"),
    steps: Steps = 2400,
    seed: Seed = 0,
    config: Config = None,
) -> None:
    """Fine-tune an encoder for anatomy and contrast, and calibrate it."""
    from qcnode.training.encoder import recipes
    from qcnode.training.loop import Run

    recipes.train_classifier(
        _splits(slices, config), encoder, anatomy, Run(folder=work, steps=steps, seed=seed), out
    )


@train.command("body")
def train_body(
    anatomy: Anatomy,
    out: Out,
    work: Work = Path("runs/body"),
    steps: Steps = 8000,
    members: Annotated[int, typer.Option(min=2, help="Networks in the ensemble.")] = 4,
    variations: Annotated[int, typer.Option(min=1, help="Simulated studies of each person.")] = 16,
    seed: Seed = 0,
) -> None:
    """Train the body-composition ensemble on simulated scans, and calibrate it."""
    from qcnode.training.body import recipes
    from qcnode.training.loop import Run

    recipes.train(
        anatomy,
        Run(folder=work, steps=steps, seed=seed),
        out,
        members=members,
        variations=variations,
    )


@evaluate.command("classifier")
def evaluate_classifier(
    slices: Slices, out: Out = Path("runs/evaluation"), config: Config = None
) -> None:
    """Print accuracy and alarm rates, and draw confusion matrices and a reliability plot."""
    from qcnode.training.encoder import recipes

    _print(recipes.evaluate_classifier(_model("classifier", config), _splits(slices, config), out))


@evaluate.command("pretraining")
def evaluate_pretraining(
    slices: Slices,
    out: Out = Path("runs/evaluation"),
    encoder: Encoder = _PRETRAINED,
    work: Work = Path("runs/comparison"),
    steps: Steps = 150,
    byol_steps: Steps = 400,
    seed: Seed = 0,
    config: Config = None,
) -> None:
    """Compare random, ImageNet, DINOv2 and BYOL starts, and draw their embeddings' correlations."""
    from qcnode.training.encoder import recipes
    from qcnode.training.loop import Run

    run = Run(folder=work, steps=steps, seed=seed)
    _print(
        recipes.evaluate_pretraining(
            _splits(slices, config), encoder, run, out, byol_steps=byol_steps
        )
    )


@evaluate.command("body")
def evaluate_body(anatomy: Anatomy, config: Config = None) -> None:
    """Print errors and interval coverage on simulated scans of held-out people."""
    from qcnode.training.body import recipes

    _print(recipes.evaluate(_model("body", config), anatomy))


def _print(figures: object) -> None:
    typer.echo(json.dumps(figures, indent=2))


def _splits(source: Path, config: Path | None) -> "Splits":
    from qcnode.analyses.metadata.rules import load_rules
    from qcnode.settings import load_settings
    from qcnode.training.encoder.sources import read_slices

    return read_slices(source, load_rules(load_settings(config).checks.rules_file))


def _model(kind: str, config: Path | None) -> "Model":
    from qcnode.inference.models import Models
    from qcnode.settings import load_settings

    return Models(load_settings(config).models_dir)[kind]
