"""A whole node, a scanner and an archive on one machine, for a first look."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image
from pydicom import Dataset

from qcnode.app.archive import Archive, free_port
from qcnode.app.node import serve
from qcnode.domain.errors import QcnodeError
from qcnode.domain.vocabulary import ObjectKind, Verdict
from qcnode.network.sender import Parcel, send
from qcnode.reports import KINDS
from qcnode.reports.reading import outline
from qcnode.settings import Settings
from qcnode.settings.analysis import Renal, Reports, SeriesTiming, StudyTiming
from qcnode.settings.operation import Web
from qcnode.settings.peers import Destination, Dicom
from qcnode.simulation.samples import PCASL, Sample, write_samples
from qcnode.store.status import read_status

_PATIENCE_S = 300


@dataclass(frozen=True)
class Returned:
    sample: Sample
    lines: list[str]
    pictures: list[Path]


def run_demo(out: Path, tell: Callable[[str], object]) -> list[Returned]:
    out.mkdir(parents=True, exist_ok=True)
    stop, ready = threading.Event(), threading.Event()
    with TemporaryDirectory() as scratch, Archive() as archive, ThreadPoolExecutor(1) as background:
        # Not validated, so that a real node's settings in the environment cannot reach the demo.
        settings = Settings.model_construct(
            data_dir=Path(scratch) / "node",
            dicom=Dicom(port=free_port()),
            series=SeriesTiming(quiet_seconds=2, gap_seconds=4),
            study=StudyTiming(quiet_seconds=3),
            web=Web(enabled=False),
            renal=Renal(protocols=(PCASL,)),
            reports=Reports(summary_image="always"),
            destinations=(archive.destination,),
        )
        tell("Starting a node and an archive, and making synthetic studies...")
        node = background.submit(serve, settings, stop, ready)
        try:
            samples = write_samples(Path(scratch) / "scanner")
            _until(ready.is_set, node)
            parcels = [
                parcel for one in samples for path in one.files if (parcel := Parcel.of_file(path))
            ]
            tell(f"Sending {len(parcels)} images of {len(samples)} studies...")
            peer = Destination(ae_title=settings.dicom.ae_title, port=settings.dicom.port)
            for receipt in send("SCANNER", peer, parcels):
                if not receipt.stored:
                    raise QcnodeError(f"the demo's node did not store an image: {receipt.problem}")
            tell("Waiting for the reports...")
            _until(lambda: _is_settled(settings), node)
        finally:
            stop.set()
    return [_returned(sample, archive.objects, out) for sample in samples]


def _until(condition: Callable[[], bool], node: Future[None]) -> None:
    deadline = time.monotonic() + _PATIENCE_S
    while not condition():
        if node.done():
            node.result()
        if time.monotonic() > deadline:
            raise QcnodeError(f"the demo's node has not finished after {_PATIENCE_S} seconds")
        time.sleep(0.25)


def _is_settled(settings: Settings) -> bool:
    status = read_status(settings)
    return (
        not status.unindexed
        and set(status.series) <= set(Verdict)
        and all(queue.waiting == 0 for queue in status.deliveries)
    )


def _returned(sample: Sample, objects: list[Dataset], out: Path) -> Returned:
    latest = {
        KINDS[one.SOPClassUID]: one
        for one in objects
        if one.StudyInstanceUID == sample.subject.study_uid
    }
    for kind, dataset in latest.items():
        dataset.save_as(out / f"{sample.name}-{kind}.dcm", enforce_file_format=True)
    if ObjectKind.REPORT not in latest:
        return Returned(sample, ["Skipped, so no report."], [])
    picture = out / f"{sample.name}-summary.png"
    Image.fromarray(latest[ObjectKind.SUMMARY].pixel_array).save(picture, optimize=True)
    return Returned(sample, list(outline(latest[ObjectKind.REPORT])), [picture])
