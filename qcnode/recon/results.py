"""Reconstructing a file, and writing the image, its uncertainty and a report."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from qcnode.domain.grid import Image
from qcnode.domain.identity import random_uid
from qcnode.domain.report import Report
from qcnode.domain.results import Fault, Finding, SeriesResult, VoxelMap
from qcnode.domain.series import Subject
from qcnode.domain.vocabulary import MapKind, Severity
from qcnode.imaging.nifti import write_nifti
from qcnode.inference.models import Model
from qcnode.recon.examples import Example
from qcnode.recon.kspace import read_kspace
from qcnode.recon.learning import learn
from qcnode.recon.network import Unrolled
from qcnode.recon.passes import Reconstruction, reconstruct
from qcnode.recon.recipes import examples_of
from qcnode.reports import encoded, write_documents
from qcnode.reports.derived import SHELF, derived_series
from qcnode.reports.envelope import Edition
from qcnode.training.loop import Run


def reconstruct_file(
    model: Model,
    path: Path,
    out: Path,
    *,
    subject: Subject | None = None,
    adapt_steps: int = 0,
    track: Callable[[list[Example]], Iterable[Example]] = iter,
) -> Report:
    scan, network = read_kspace(path), Unrolled.load(model)
    examples = list(examples_of(scan))
    if adapt_steps:
        with TemporaryDirectory() as scratch:
            run = Run(folder=Path(scratch), steps=adapt_steps)
            learn(network, examples, run, supervised=False, rate=2e-4)
    slices = [reconstruct(network, one) for one in track(examples)]
    image = Image(np.stack([one.image for one in slices]), scan.grid)
    variance = Image(np.stack([one.variance for one in slices]), scan.grid)
    (out / "dicom").mkdir(parents=True, exist_ok=True)
    for stale in (out / "dicom").glob(
        "*-2.25.*.dcm"
    ):  # or two reconstructions would be sent as one
        stale.unlink()
    # NIfTI's first index is the last of an Image, and here it has to be ky.
    swapped = replace(scan.grid, affine=scan.grid.affine[:, [0, 2, 1, 3]])
    for name, one in (("image", image), ("uncertainty", variance)):
        write_nifti(Image(one.voxels.swapaxes(1, 2), swapped), out / f"{name}.nii.gz")

    subject, frame = subject or scan.subject, random_uid()
    result = SeriesResult(
        study_uid=subject.study_uid,
        series_uid=random_uid(),
        number=SHELF.number,
        description=SHELF.description,
        findings=_findings(slices, model.description["doubtful_above"]),
        models=(model.version,),
    )
    report = Report(subject=subject, series=(result,), models=result.models)
    edition = Edition(device_uid=random_uid(), made_at=datetime.now().astimezone(), number=1)
    images = [encoded(one) for one in derived_series(image, frame, report, edition)]
    sources = tuple(one.reference for one in images)
    percent = Image(100 * np.sqrt(variance.voxels) / np.percentile(image.voxels, 99.5), scan.grid)
    spread = VoxelMap(
        kind=MapKind.RECONSTRUCTION_SD,
        image=percent,
        frame_of_reference=frame,
        sources=sources,
        model=model.version,
    )
    report = replace(report, images=sources, maps=(spread,))
    for document in (*images, *write_documents(report, (), edition, "never")):
        (out / "dicom" / document.file_name).write_bytes(document.content)
    return report


def _findings(slices: list[Reconstruction], limit: float) -> tuple[Finding, ...]:
    doubt = np.stack([one.doubt for one in slices])
    if doubt.max() <= limit:
        return ()
    number, row, column = np.add(np.unravel_index(doubt.argmax(), doubt.shape), 1)
    message = (
        f"The passes disagree more than is usual in {(doubt > limit).sum()} pixels. The SD is "
        f"highest, at {doubt.max():.1%} of bright tissue, in slice {number}, row {row}, "
        f"column {column}. Detail there may be wrong."
    )
    return (Finding(Fault.UNCERTAIN_RECONSTRUCTION, Severity.WARNING, message),)
