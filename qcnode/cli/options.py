"""Options and first steps that several commands share."""

import json
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from qcnode.domain.errors import QcnodeError
from qcnode.domain.logs import start_logging

if TYPE_CHECKING:
    from qcnode.inference.models import Models
    from qcnode.pipeline.context import Context
    from qcnode.training.encoder.recipes import Splits

PRETRAINED = Path("runs/encoder/encoder.safetensors")


def existing(help_text: str) -> Any:
    return typer.Option(exists=True, dir_okay=False, metavar="FILE", help=help_text)


Config = Annotated[
    Path | None,
    typer.Option(
        "--config", metavar="FILE", help="Settings. [default: config.toml, if there is one]"
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document and nothing else.")]
Paths = Annotated[
    list[Path], typer.Argument(metavar="PATH...", help="Files, or folders to search for them.")
]
Out = Annotated[Path, typer.Option(metavar="DIR", help="The folder to write.")]

Slices = Annotated[
    Path, typer.Argument(exists=True, help="A manifest of slices, or a folder of DICOM.")
]
Anatomy = Annotated[
    Path, typer.Argument(exists=True, file_okay=False, help="Tissue maps, with their manifest.csv.")
]
Bodies = Annotated[
    Path,
    typer.Argument(
        exists=True, file_okay=False, help="Tissue maps, or with --references, studies."
    ),
]
References = Annotated[Path | None, existing("A CSV file of each study's true values.")]
Encoder = Annotated[Path, existing("From `train encoder`.")]
Work = Annotated[
    Path, typer.Option(metavar="DIR", help="For checkpoints. A run goes on from its own.")
]
Steps = Annotated[int, typer.Option(min=1, help="How many batches to learn from.")]
Seed = Annotated[int, typer.Option(min=0, help="Of every random choice.")]
Members = Annotated[int, typer.Option(min=2, help="Networks in an ensemble.")]
Variations = Annotated[int, typer.Option(min=1, help="Simulated studies of each person.")]


def need_torch() -> None:
    if not all(map(find_spec, ("torch", "onnxscript", "safetensors", "huggingface_hub", "h5py"))):
        raise QcnodeError(
            'this command needs the train extra: pip install ".[train]" in a checkout'
        )
    start_logging()


def load_models(config: Path | None) -> "Models":
    from qcnode.inference.models import Models
    from qcnode.settings import load_settings

    settings = load_settings(config)
    return Models(settings.models_dir, settings.learnt_dir)


def read_splits(source: Path, config: Path | None) -> "Splits":
    from qcnode.analyses.metadata.rules import load_rules
    from qcnode.settings import load_settings
    from qcnode.training.encoder.sources import read_slices

    return read_slices(source, load_rules(load_settings(config).checks.rules_file))


def print_json(document: object) -> None:
    typer.echo(json.dumps(document, indent=2))


@contextmanager
def node_context(config: Path | None, *, create: bool = False) -> Iterator["Context"]:
    from qcnode.pipeline.context import Context
    from qcnode.settings import load_settings
    from qcnode.store.database import Database

    start_logging()
    os.umask(0o077)
    settings = load_settings(config)
    with closing(Database.of(settings)) as database:
        if not (create or database.exists()):
            raise QcnodeError(f"no node has run on {settings.data_dir} yet")
    with closing(Context.open(settings)) as context:
        yield context
