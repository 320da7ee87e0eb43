"""Results as DICOM objects."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, replace

from highdicom import SOPClass
from pydicom import Dataset, uid

from qcnode.domain.report import Report
from qcnode.domain.series import Reference, Series
from qcnode.domain.vocabulary import ObjectKind, Verdict
from qcnode.reports.envelope import Edition
from qcnode.reports.key_object import quality_issue
from qcnode.reports.maps import map_object
from qcnode.reports.structured import structured_report
from qcnode.reports.summary import summary_capture
from qcnode.reports.thumbnails import thumbnails
from qcnode.settings.analysis import SummaryImage

KINDS = {
    uid.Comprehensive3DSRStorage: ObjectKind.REPORT,
    uid.SecondaryCaptureImageStorage: ObjectKind.SUMMARY,
    uid.SegmentationStorage: ObjectKind.SEGMENTATION,
    uid.ParametricMapStorage: ObjectKind.MAP,
    uid.KeyObjectSelectionDocumentStorage: ObjectKind.KEY_OBJECT,
    uid.MRImageStorage: ObjectKind.IMAGE,
}


@dataclass(frozen=True, kw_only=True)
class Document:
    reference: Reference
    kind: ObjectKind
    content: bytes

    @property
    def file_name(self) -> str:
        return f"{self.kind}-{self.reference.instance_uid}.dcm"


def write_documents(
    report: Report, series: Sequence[Series], edition: Edition, summary_image: SummaryImage
) -> list[Document]:
    """The SR, the summary image if it is called for, and any maps."""
    datasets = [structured_report(report, edition)]
    worth_a_look = report.verdict is Verdict.FLAGGED or bool(report.measurements or report.withheld)
    if summary_image == "always" or (summary_image == "auto" and worth_a_look):
        illustrated = replace(report, figures=report.figures or thumbnails(report, series))
        datasets.append(summary_capture(illustrated, edition))
    datasets += [map_object(one, report, edition) for one in report.maps]
    if report.review and report.review.faulty and report.review.key_object:
        datasets.append(quality_issue(report, report.review, edition))
    return [encoded(dataset) for dataset in datasets]


def prepare() -> None:
    """highdicom reads the standard's tables for its first object, which no report should await."""
    any_uid = uid.generate_uid()
    SOPClass(
        any_uid, any_uid, 1, any_uid, uid.Comprehensive3DSRStorage, instance_number=1, modality="SR"
    )


def encoded(dataset: Dataset) -> Document:
    file = io.BytesIO()
    dataset.save_as(file, enforce_file_format=True)
    reference = Reference(
        series_uid=dataset.SeriesInstanceUID,
        class_uid=dataset.SOPClassUID,
        instance_uid=dataset.SOPInstanceUID,
    )
    return Document(reference=reference, kind=KINDS[dataset.SOPClassUID], content=file.getvalue())
