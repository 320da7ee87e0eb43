"""The same analyses on files, with no server and no database."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from qcnode import analyses
from qcnode.analyses.quality.compliance import parameters
from qcnode.analyses.site import Site
from qcnode.domain.errors import QcnodeError
from qcnode.domain.grouping import grouped
from qcnode.domain.identity import random_uid
from qcnode.domain.report import Report
from qcnode.domain.results import Parameters
from qcnode.domain.series import Series
from qcnode.imaging.files import find_files, read_files
from qcnode.imaging.instance import Instance
from qcnode.imaging.series import assemble
from qcnode.settings import SummaryImage


@dataclass(frozen=True)
class Checked:
    report: Report
    series: Sequence[Series]


def read_references(path: Path) -> dict[str, Parameters]:
    """By protocol."""
    series = map(assemble, read_files(find_files([path]))[0])
    references = {one.protocol: parameters(one) for one in series if one.protocol and one.stacks}
    if not references:
        raise QcnodeError(f"{path} holds no MR series with a description, to serve as a reference")
    return references


def check(
    instances: Sequence[Sequence[Instance]], site: Site, references: Mapping[str, Parameters]
) -> Iterator[Checked]:
    """Study by study. A series that was skipped or failed also gets a Report, though no SR."""
    for study in grouped(instances, lambda of_series: of_series[0].subject.study_uid):
        joint = []
        for series in sorted(map(assemble, study), key=lambda one: one.number or 0):
            result = analyses.analyse_series(
                series, replace(site, reference=references.get(series.protocol))
            )
            if not result.reason and analyses.is_joint(series):
                joint.append((series, result))
            else:
                yield Checked(analyses.compose([series], [result], []), [series])
        if joint:
            together, results = zip(*joint, strict=True)
            yield Checked(analyses.conclude(together, results, site.models), together)


class Outbox:
    """A folder for the DICOM results."""

    def __init__(self, folder: Path, summary_image: SummaryImage) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._summary_image: SummaryImage = summary_image
        self._device_uid = random_uid()
        self._numbers: Counter[str] = Counter()

    def put(self, checked: Checked) -> None:
        from qcnode.reports import write_documents  # noqa: PLC0415 (highdicom is slow to import)
        from qcnode.reports.envelope import Edition  # noqa: PLC0415

        if checked.report.series[0].reason:
            return
        study_uid = checked.report.subject.study_uid
        self._numbers[study_uid] += 1
        edition = Edition(
            device_uid=self._device_uid,
            made_at=datetime.now().astimezone(),
            number=self._numbers[study_uid],
        )
        for document in write_documents(
            checked.report, checked.series, edition, self._summary_image
        ):
            (self._folder / document.file_name).write_bytes(document.content)
