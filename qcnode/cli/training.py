"""`qcnode train` and `qcnode calibrate`. They need the `train` extra."""

from pathlib import Path
from typing import Annotated

import typer

from qcnode.cli.options import (
    PRETRAINED,
    Anatomy,
    Bodies,
    Config,
    Encoder,
    Members,
    Out,
    References,
    Seed,
    Slices,
    Steps,
    Variations,
    Work,
    existing,
    load_models,
    need_torch,
    print_json,
    read_splits,
)
from qcnode.domain.vocabulary import Placement

train = typer.Typer(help="Train a model.", no_args_is_help=True, callback=need_torch)
calibrate = typer.Typer(
    help="Fit a model's intervals to a site's references.",
    no_args_is_help=True,
    callback=need_torch,
)


@train.command("encoder")
def train_encoder(
    slices: Slices,
    work: Work = PRETRAINED.parent,
    steps: Steps = 400,
    seed: Seed = 0,
    config: Config = None,
) -> None:
    """Continue DINOv2-small by BYOL, without labels."""
    from qcnode.training.encoder import recipes
    from qcnode.training.loop import Run

    run = Run(folder=work, steps=steps, seed=seed)
    typer.echo(recipes.train_encoder(read_splits(slices, config), run))


@train.command("classifier")
def train_classifier(
    slices: Slices,
    out: Out,
    encoder: Encoder = PRETRAINED,
    anatomy: Annotated[
        Path | None,
        typer.Option(exists=True, help="Tissue maps. Else Dixon is learnt from drawn bodies."),
    ] = None,
    work: Work = Path("runs/classifier"),
    steps: Steps = 2400,
    seed: Seed = 0,
    config: Config = None,
) -> None:
    """Fine-tune an encoder for anatomy and contrast, and calibrate it."""
    from qcnode.training.encoder import recipes
    from qcnode.training.loop import Run

    run = Run(folder=work, steps=steps, seed=seed)
    recipes.train_classifier(read_splits(slices, config), encoder, anatomy, run, out)


@train.command("body")
def train_body(
    folder: Bodies,
    out: Out,
    references: References = None,
    work: Work = Path("runs/body"),
    steps: Steps = 8000,
    members: Members = 4,
    variations: Variations = 16,
    seed: Seed = 0,
) -> None:
    """Train the slab ensemble on simulated scans, or a projection ensemble on references."""
    from qcnode.training.body import recipes
    from qcnode.training.loop import Run

    run = Run(folder=work, steps=steps, seed=seed)
    if references:
        print_json(recipes.train_projections(folder, references, run, out, members=members))
    else:
        recipes.train_slabs(folder, run, out, members=members, variations=variations)


@train.command("renal")
def train_renal(
    anatomy: Anatomy,
    out: Out,
    masks: Annotated[Path | None, existing("A CSV file of real images and their masks.")] = None,
    work: Work = Path("runs/renal"),
    steps: Steps = 7000,
    variations: Variations = 80,
    seed: Seed = 0,
) -> None:
    """Train the renal cascade on simulated scans and on masks, and calibrate it."""
    from qcnode.training.loop import Run
    from qcnode.training.renal import recipes

    run = Run(folder=work, steps=steps, seed=seed)
    recipes.train(anatomy, masks, run, out, variations=variations)


@train.command("recon")
def train_recon(
    source: Annotated[
        Path,
        typer.Argument(exists=True, help="A manifest of slices, or a file or folder of k-space."),
    ],
    out: Out,
    self_supervised: Annotated[
        bool, typer.Option("--self-supervised", help="By SSDU, which needs no full k-space.")
    ] = False,
    dropout: Annotated[Placement, typer.Option(help="Where.")] = Placement.OUTPUT,
    rate: Annotated[float, typer.Option(min=0, max=0.9, help="Of the dropout.")] = 0.1,
    work: Work = Path("runs/recon"),
    steps: Steps = 4000,
    seed: Seed = 0,
) -> None:
    """Train the unrolled reconstruction."""
    from qcnode.recon import recipes
    from qcnode.recon.network import Dropout
    from qcnode.training.loop import Run

    run = Run(folder=work, steps=steps, seed=seed)
    recipes.train(source, Dropout(dropout, rate), run, out, supervised=not self_supervised)


@calibrate.command("body")
def calibrate_body(
    studies: Annotated[
        Path, typer.Argument(exists=True, file_okay=False, help="A folder of them.")
    ],
    references: Annotated[Path, existing("A CSV file of each study's true values.")],
    out: Out,
    config: Config = None,
) -> None:
    """Write a copy of the slab ensemble whose intervals cover its errors at this site."""
    from qcnode.training.body import recipes

    print_json(
        recipes.calibrate_on_references(load_models(config)["body"], studies, references, out)
    )
