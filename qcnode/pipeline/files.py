"""The same analyses on files, with no server and no database."""

import multiprocessing
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from qcnode import analyses
from qcnode.analyses.quality.compliance import parameters
from qcnode.analyses.site import Site
from qcnode.domain.errors import QcnodeError
from qcnode.domain.grouping import grouped
from qcnode.domain.identity import random_uid
from qcnode.domain.logs import start_logging
from qcnode.domain.report import Report
from qcnode.domain.results import Parameters
from qcnode.domain.series import Series
from qcnode.imaging.files import Unreadable, find_files, read_files
from qcnode.imaging.instance import Instance
from qcnode.imaging.isolation import bind_to_parent
from qcnode.imaging.series import assemble
from qcnode.imaging.studies import opened, sort_files
from qcnode.inference.models import Network
from qcnode.settings.analysis import SummaryImage

_CHUNK = 250
_WORTH_PROCESSES = 3000  # files, for which the time to start them is soon made up
_FILES_IN_A_BUNDLE = 1500

Track = Callable[..., Any]
"""Is given an iterable, a `total` and a `description`, and yields it while it shows progress."""


@dataclass
class Checked:
    reports: list[Report] = field(default_factory=list)
    """A series that was skipped or failed also gets one, though no SR."""
    unreadable: list[Unreadable] = field(default_factory=list)
    sources: dict[str, Path] = field(default_factory=dict)
    """The folder or the zip that each study came from."""

    def add(self, other: "Checked") -> None:
        self.reports += other.reports
        self.unreadable += other.unreadable
        self.sources |= other.sources


def read_references(path: Path) -> dict[str, Parameters]:
    """By protocol."""
    series = map(assemble, read_files(find_files([path]))[0])
    references = {one.protocol: parameters(one) for one in series if one.protocol and one.stacks}
    if not references:
        raise QcnodeError(f"{path} holds no MR series with a description, to serve as a reference")
    return references


@dataclass(frozen=True)
class Checker:
    site: Site
    references: Mapping[str, Parameters] = field(default_factory=dict)
    out: Path | None = None
    """A folder for the DICOM results."""
    summary_image: SummaryImage = "auto"
    device_uid: str = field(default_factory=random_uid)

    def check(self, paths: Sequence[Path], track: Track = lambda items, **_: items) -> Checked:
        loose, bundles = sort_files(find_files(paths))
        chunks = [loose[start : start + _CHUNK] for start in range(0, len(loose), _CHUNK)]
        checked, instances = Checked(), []
        with _cores(len(loose) + _FILES_IN_A_BUNDLE * len(bundles) >= _WORTH_PROCESSES) as spread:
            for read, unreadable in track(
                spread(read_files, chunks), total=len(chunks), description="Reading"
            ):
                instances += [one for of_series in read for one in of_series]
                checked.unreadable += unreadable
            studies = grouped(instances, lambda one: one.subject.study_uid)
            each = spread if len(studies) + len(bundles) > 1 else map
            for work, parts in ((self._dicom, studies), (self._bundle, bundles)):
                for part in track(each(work, parts), total=len(parts), description="Analysing"):
                    checked.add(part)
        return checked

    def _dicom(self, study: Sequence[Instance]) -> Checked:
        series = [assemble(one) for one in grouped(study, lambda one: one.series_uid)]
        folder = os.path.commonpath({one.location.path.absolute().parent for one in study})
        return self._studies(series, Path(folder))

    def _bundle(self, files: Sequence[Path]) -> Checked:
        with opened(files) as (series, unreadable):
            return replace(self._studies(series, files[0]), unreadable=unreadable)

    def _studies(self, series: Sequence[Series], source: Path) -> Checked:
        checked = Checked()
        for study in grouped(series, lambda one: one.subject.study_uid):
            checked.sources[study[0].subject.study_uid] = source
            for number, (report, covered) in enumerate(self._reports(study), 1):
                if self.out and report.images and not report.series[0].reason:
                    self._write(self.out, report, covered, number)
                checked.reports.append(replace(report, figures=(), maps=(), images=()))
        return checked

    def _reports(self, study: Sequence[Series]) -> Iterator[tuple[Report, Sequence[Series]]]:
        joint = []
        for series in sorted(study, key=lambda one: one.number or 0):
            site = replace(self.site, reference=self.references.get(series.protocol))
            result = analyses.analyse_series(series, site)
            if not result.reason and analyses.is_joint(series, site):
                joint.append((series, result))
            else:
                yield analyses.compose([series], [result], []), [series]
        if joint:
            together, results = zip(*joint, strict=True)
            yield analyses.conclude(together, results, self.site), together

    def _write(self, folder: Path, report: Report, series: Sequence[Series], number: int) -> None:
        from qcnode.reports import write_documents  # noqa: PLC0415 (highdicom is slow to import)
        from qcnode.reports.envelope import Edition  # noqa: PLC0415

        made_at = datetime.now().astimezone()
        edition = Edition(device_uid=self.device_uid, made_at=made_at, number=number)
        for document in write_documents(report, series, edition, self.summary_image):
            (folder / document.file_name).write_bytes(document.content)


@contextmanager
def _cores(wanted: bool) -> Iterator[Callable[..., Iterator[Any]]]:
    """A `map`, over a process for each core if that is wanted."""
    if not wanted or (cores := os.cpu_count() or 1) == 1:
        yield map
        return
    pool = ProcessPoolExecutor(min(cores, 32), multiprocessing.get_context("spawn"), _one_core)
    try:
        yield pool.map
    finally:
        pool.shutdown(cancel_futures=True)


def _one_core() -> None:
    bind_to_parent()
    start_logging()
    Network.threads = 1
