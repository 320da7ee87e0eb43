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

Manifest = Annotated[
    Path, typer.Argument(exists=True, dir_okay=False, help="A CSV file of slices.")
]
_ANATOMY = "A folder of tissue maps with its manifest.csv."
Anatomy = Annotated[Path, typer.Argument(exists=True, file_okay=False, help=_ANATOMY)]
Work = Annotated[
    Path, typer.Option(metavar="DIR", help="For checkpoints. A run that finds its own goes on.")
]
Out = Annotated[Path, typer.Option(metavar="DIR", help="The model folder to write.")]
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
    manifest: Manifest, work: Work = Path("runs/encoder"), steps: Steps = 400, seed: Seed = 0
) -> None:
    """Continue DINOv2-small by BYOL, without labels."""
    from qcnode.training import recipes
    from qcnode.training.loop import Run

    typer.echo(recipes.train_encoder(manifest, Run(folder=work, steps=steps, seed=seed)))


@train.command("classifier")
def train_classifier(
    manifest: Manifest,
    anatomy: Anatomy,
    out: Out,
    encoder: Annotated[
        Path, typer.Option(exists=True, dir_okay=False, help="From `train encoder`.")
    ] = Path("runs/encoder/encoder.safetensors"),
    work: Work = Path("runs/classifier"),
    steps: Steps = 2400,
    seed: Seed = 0,
) -> None:
    """Fine-tune an encoder for anatomy and contrast, and calibrate it."""
    from qcnode.training import recipes
    from qcnode.training.loop import Run

    recipes.train_classifier(
        manifest, encoder, anatomy, Run(folder=work, steps=steps, seed=seed), out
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
    from qcnode.training import recipes
    from qcnode.training.loop import Run

    recipes.train_body(
        anatomy, Run(folder=work, steps=steps, seed=seed), out, size=members, variations=variations
    )


@evaluate.command("classifier")
def evaluate_classifier(manifest: Manifest, config: Config = None) -> None:
    """Print accuracy and alarm rates per series, as JSON."""
    from qcnode.training import recipes

    typer.echo(
        json.dumps(recipes.score_classifier(_model("classifier", config), manifest), indent=2)
    )


@evaluate.command("body")
def evaluate_body(anatomy: Anatomy, config: Config = None) -> None:
    """Print errors and interval coverage on simulated scans of held-out people, as JSON."""
    from qcnode.training import recipes

    typer.echo(json.dumps(recipes.score_body(_model("body", config), anatomy), indent=2))


def _model(kind: str, config: Path | None) -> "Model":
    from qcnode.inference.models import Models
    from qcnode.settings import load_settings

    return Models(load_settings(config).models_dir)[kind]
