"""`qcnode evaluate`. All but `segmentation` need the `train` extra."""

from pathlib import Path
from typing import Annotated

import typer

from qcnode.cli.options import (
    PRETRAINED,
    Anatomy,
    Bodies,
    Config,
    Encoder,
    Json,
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
from qcnode.domain.errors import QcnodeError

_OUT = Path("runs/evaluation")

Kspace = Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="Fully sampled k-space.")]
Every = Annotated[int, typer.Option(min=2, help="Keep every nth line, and the middle 16.")]

evaluate = typer.Typer(help="Score a model on held-out data.", no_args_is_help=True)


@evaluate.command()
def segmentation(
    truth: Annotated[Path | None, existing("The true labels.")] = None,
    prediction: Annotated[Path | None, existing("The model's labels.")] = None,
    uncertainty: Annotated[
        list[Path] | None, existing("From 0 to 100. For BraTS three times: WT, TC, ET.")
    ] = None,
    mask: Annotated[Path | None, existing("The brain or body. [default: every voxel]")] = None,
    cohort: Annotated[
        Path | None, existing("A CSV file with those columns, in their place.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="For a plot and a table.")] = None,
    as_json: Json = False,
) -> None:
    """Score a segmenter's uncertainty by QU-BraTS, from NIfTI or DICOM Segmentation."""
    from qcnode.pipeline import scoring
    from qcnode.spreadsheets import write_table
    from qcnode.uncertainty.qubrats import THRESHOLDS, mean_curves

    cases = list(scoring.read_cohort(cohort)) if cohort else []
    if truth and prediction and uncertainty:
        cases.append(
            scoring.Case(truth=truth, prediction=prediction, uncertainties=uncertainty, mask=mask)
        )
    if not cases:
        raise QcnodeError("give --truth, --prediction and --uncertainty, or a --cohort with rows")
    scored = [case.curves() for case in cases]
    means = {
        region: mean_curves([one[region] for one in scored if region in one])
        for region in dict.fromkeys(region for one in scored for region in one)
    }
    rows = [
        {"prediction": str(case.prediction), "region": region, **curves.figures}
        for case, one in zip(cases, scored, strict=True)
        for region, curves in one.items()
    ]
    if out:
        from qcnode.uncertainty.plots import plot_curves

        plot_curves(means, out / "curves.png")
        write_table(out / "scores.csv", rows, rows[0])
    if as_json:
        regions = {
            region: one.figures
            | {"curves": {name: curve.tolist() for name, curve in vars(one).items()}}
            for region, one in means.items()
        }
        overall = mean_curves(list(means.values())).figures
        print_json(
            {**overall, "thresholds": THRESHOLDS.tolist(), "regions": regions, "cases": rows}
        )
        return
    from qcnode.cli.printing import print_table

    print_table(
        [
            "Region",
            "Dice area",
            "FTP area",
            "FTN area",
            "Score",
            "Score with no uncertainty",
            "Dice",
        ],
        ([region, *(f"{x:.4f}" for x in one.figures.values())] for region, one in means.items()),
    )


@evaluate.command()
def classifier(slices: Slices, out: Out = _OUT, config: Config = None) -> None:
    """Print accuracy and alarm rates, and draw confusion matrices and a reliability plot."""
    need_torch()
    from qcnode.training.encoder import recipes

    model = load_models(config)["classifier"]
    print_json(recipes.evaluate_classifier(model, read_splits(slices, config), out))


@evaluate.command()
def pretraining(
    slices: Slices,
    out: Out = _OUT,
    encoder: Encoder = PRETRAINED,
    work: Work = Path("runs/comparison"),
    steps: Steps = 150,
    byol_steps: Steps = 400,
    seed: Seed = 0,
    config: Config = None,
) -> None:
    """Compare random, ImageNet, DINOv2 and BYOL starts, and draw their embeddings' correlations."""
    need_torch()
    from qcnode.training.encoder import recipes
    from qcnode.training.loop import Run

    splits, run = read_splits(slices, config), Run(folder=work, steps=steps, seed=seed)
    print_json(recipes.evaluate_pretraining(splits, encoder, run, out, byol_steps=byol_steps))


@evaluate.command()
def body(
    folder: Bodies, references: References = None, out: Out = _OUT, config: Config = None
) -> None:
    """Print errors and coverage, and draw agreement, calibration and sparsification."""
    need_torch()
    from qcnode.training.body import recipes

    print_json(recipes.evaluate(load_models(config), folder, references, out))


@evaluate.command()
def ablation(
    anatomy: Anatomy,
    out: Out = _OUT,
    work: Work = Path("runs/ablation"),
    steps: Steps = 400,
    members: Members = 3,
    variations: Variations = 20,
    seed: Seed = 0,
    config: Config = None,
) -> None:
    """Compare losses and sizes of the projection ensemble with the slab ensemble."""
    need_torch()
    from qcnode.training.body.ablation import ablate
    from qcnode.training.loop import Run

    model, run = load_models(config)["body"], Run(folder=work, steps=steps, seed=seed)
    print_json(ablate(model, anatomy, run, out, members=members, variations=variations))


@evaluate.command()
def renal(
    source: Annotated[
        Path, typer.Argument(exists=True, help="Tissue maps, or a CSV file of masks.")
    ],
    out: Out = _OUT,
    config: Config = None,
) -> None:
    """Print Dice, Hausdorff distance, volume and flow errors, and draw Bland-Altman plots."""
    need_torch()
    from qcnode.training.renal import recipes

    print_json(recipes.evaluate(load_models(config)["renal"], source, out))


@evaluate.command()
def methods(
    index: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="Of tumour slices.")],
    out: Out = _OUT,
    work: Work = Path("runs/methods"),
    steps: Steps = 1000,
    members: Members = 3,
    seed: Seed = 0,
) -> None:
    """Compare five ways to get a segmenter's uncertainty."""
    need_torch()
    from qcnode.training.loop import Run
    from qcnode.training.tumour import compare_methods

    print_json(
        compare_methods(index, Run(folder=work, steps=steps, seed=seed), out, members=members)
    )


@evaluate.command()
def recon(kspace: Kspace, every: Every = 3, out: Out = _OUT, config: Config = None) -> None:
    """Undersample a scan, and print how good the reconstruction and its map are."""
    need_torch()
    from qcnode.recon import comparison

    print_json(comparison.evaluate(load_models(config)["recon"], kspace, every, out))


@evaluate.command()
def dropout(
    slices: Annotated[Path, typer.Argument(exists=True, help="As for `train recon`.")],
    kspace: Kspace,
    every: Every = 3,
    work: Work = Path("runs/dropout"),
    steps: Steps = 600,
    seed: Seed = 0,
) -> None:
    """Train and score the reconstruction with each placement and rate of dropout."""
    need_torch()
    from qcnode.recon import comparison
    from qcnode.training.loop import Run

    print_json(comparison.compare(slices, kspace, every, Run(folder=work, steps=steps, seed=seed)))
