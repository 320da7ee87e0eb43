"""`qcnode renal`, `qcnode recon` and `qcnode predict`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from qcnode.cli.options import Config, Json, Out, Paths, existing, load_models, need_torch
from qcnode.domain.errors import QcnodeError


def renal(
    m0: Annotated[Path, existing("The M0 image.")],
    t1: Annotated[Path, existing("The T1 map, in ms.")],
    asl: Annotated[
        Path, existing("NAME_asl.nii.gz, with its .json and _aslcontext.tsv beside it.")
    ],
    transit_time: Annotated[
        float | None, typer.Option(min=0, metavar="SECONDS", help="Use the full Buxton model.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write the cortex, the flow and pictures here."),
    ] = None,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Measure each kidney's cortical blood flow on NIfTI files. Exit code 1 if there is none."""
    from qcnode.analyses.renal.outcome import measure_perfusion
    from qcnode.cli.documents import measurement_document
    from qcnode.imaging.bids import read_examination
    from qcnode.imaging.nifti import write_nifti

    model = load_models(config)["renal"]
    found = measure_perfusion(model, read_examination(m0, t1, asl, transit_time))
    if out:
        from PIL import Image

        out.mkdir(parents=True, exist_ok=True)
        for kind, image in found.maps.items():
            write_nifti(image, out / f"{kind.replace(' ', '_')}.nii.gz")
        for name, figure in zip(("m0", "t1", "flow"), found.figures, strict=False):
            Image.fromarray(figure.pixels).save(out / f"{name}.png")
    if as_json:
        document = {
            "measurements": [measurement_document(one, None) for one in found.measurements],
            "findings": [asdict(one) for one in found.findings],
            "models": {model.version.name: model.version.version},
        }
        typer.echo(json.dumps(document, indent=2))
    else:
        from qcnode.cli import printing

        printing.print_measurements(found.measurements)
        printing.print_findings(found.findings)
    raise typer.Exit(int(not found.measurements))


def recon(
    kspace: Annotated[
        Path, typer.Argument(exists=True, dir_okay=False, help="ISMRMRD, fastMRI HDF5 or .npz.")
    ],
    out: Out,
    like: Annotated[
        Path | None, existing("A DICOM image whose patient and study it joins.")
    ] = None,
    adapt: Annotated[
        int,
        typer.Option(min=0, metavar="STEPS", help="First go on training on this scan, by SSDU."),
    ] = 0,
    config: Config = None,
) -> None:
    """Reconstruct undersampled k-space, and map where the result may be wrong."""
    need_torch()
    from qcnode.cli import printing
    from qcnode.domain.location import Location
    from qcnode.imaging.instance import read_instance
    from qcnode.recon.results import reconstruct_file

    with printing.progress_bars() as bars:
        report = reconstruct_file(
            load_models(config)["recon"],
            kspace,
            out,
            subject=read_instance(Location.of_file(like)).subject if like else None,
            adapt_steps=adapt,
            track=lambda slices: bars.track(slices, description="Reconstructing"),
        )
    printing.print_findings(report.series[0].findings)
    typer.echo(f"The image and its uncertainty are in {out}. `qcnode send` takes {out / 'dicom'}.")


def predict(
    paths: Paths,
    model: Annotated[
        Path, typer.Option(metavar="DIR", exists=True, help="From `train body --references`.")
    ],
    csv: Annotated[Path, typer.Option(metavar="FILE", help="The table to write.")],
) -> None:
    """Estimate all targets of a projection ensemble. A PATH is a study, or has zips or NIfTI."""
    from qcnode.cli import printing
    from qcnode.inference.models import Model
    from qcnode.pipeline.predicting import predict_studies
    from qcnode.spreadsheets import write_table

    if "targets" not in (ensemble := Model(model)).description:
        raise QcnodeError(f"{model} is no projection ensemble")
    with printing.progress_bars() as bars:
        rows = list(bars.track(predict_studies(ensemble, paths), description="Predicting"))
    write_table(csv, rows, dict.fromkeys(key for row in rows for key in row))
    typer.echo(f"{len(rows)} studies are in {csv}.")
