"""What every object that we write says about its patient, its study, itself and its maker."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

import highdicom as hd
from pydicom import Dataset

from qcnode import __version__
from qcnode.domain.identity import IMPLEMENTATION_NAME, IMPLEMENTATION_UID, PRODUCT, derived_uid
from qcnode.domain.report import Report
from qcnode.domain.series import Reference, Subject
from qcnode.reports import codes


@dataclass(frozen=True, kw_only=True)
class Edition:
    """One issue of a report."""

    device_uid: str
    made_at: datetime
    number: int
    """Among the reports of its study."""
    revision: int = 1
    supersedes: tuple[Reference, ...] = ()


@dataclass(frozen=True)
class Shelf:
    """The one series of a study in which our objects of a kind gather."""

    description: str
    number: int


def identity(report: Report, edition: Edition, shelf: Shelf) -> dict[str, Any]:
    """The arguments that highdicom's constructors share."""
    subject = report.subject
    series_uid = derived_uid(subject.study_uid, subject.patient_id, shelf.description)
    return {
        "series_instance_uid": series_uid,
        "series_number": shelf.number,
        "series_description": shelf.description,
        "sop_instance_uid": derived_uid(edition.device_uid, series_uid, edition.number),
        "instance_number": edition.number,
        "manufacturer": PRODUCT,
        "manufacturer_model_name": PRODUCT,
        "software_versions": __version__,
        "specific_character_set": _character_set(report),
        "contributing_equipment": [
            hd.ContributingEquipment(
                manufacturer=PRODUCT,
                purpose_of_reference=codes.PROCESSING_EQUIPMENT,
                manufacturer_model_name=model.name,
                software_versions=model.version,
            )
            for model in report.models
        ]
        or None,
    }


def address(dataset: Dataset, subject: Subject, edition: Edition) -> None:
    """Put it under its source's patient and study. An invalid date or sex is left empty."""
    dataset.StudyInstanceUID = subject.study_uid
    dataset.PatientID = subject.patient_id
    dataset.PatientName = subject.patient_name
    dataset.PatientBirthDate = _date(subject.birth_date)
    dataset.PatientSex = subject.sex.upper() if subject.sex.upper() in ("M", "F", "O") else ""
    dataset.AccessionNumber = subject.accession
    dataset.StudyID = _fitted(subject.study_id, 16)
    dataset.StudyDate = _date(subject.study_date)
    dataset.StudyTime = _time(subject.study_time)
    dataset.ReferringPhysicianName = subject.referring_physician
    if subject.issuer:
        dataset.IssuerOfPatientID = subject.issuer
    if subject.study_description:
        dataset.StudyDescription = _fitted(subject.study_description, 64)

    dataset.DeviceUID = edition.device_uid
    dataset.ContentDate = dataset.InstanceCreationDate = f"{edition.made_at:%Y%m%d}"
    dataset.ContentTime = dataset.InstanceCreationTime = f"{edition.made_at:%H%M%S.%f}"
    dataset.TimezoneOffsetFromUTC = f"{edition.made_at:%z}"
    dataset.file_meta.ImplementationClassUID = IMPLEMENTATION_UID  # type: ignore[assignment]
    dataset.file_meta.ImplementationVersionName = IMPLEMENTATION_NAME


def printable(text: str) -> str:
    """A header's text, without the control characters that no DICOM string may hold."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def stand_in(image: Reference, report: Report) -> Dataset:
    """As much of a source as highdicom asks for. It would refuse much of what real ones hold."""
    return item(
        StudyInstanceUID=derived_uid(report.subject.study_uid),
        SeriesInstanceUID=image.series_uid,
        SOPClassUID=image.class_uid,
        SOPInstanceUID=image.instance_uid,
        **dict.fromkeys(("PatientID", "PatientName", "PatientBirthDate", "PatientSex")),
        **dict.fromkeys(("AccessionNumber", "StudyID", "StudyDate", "StudyTime")),
    )


def cite(study_uid: str, objects: Iterable[Reference]) -> list[Dataset]:
    by_series = defaultdict(list)
    for one in objects:
        by_series[one.series_uid].append(
            item(ReferencedSOPClassUID=one.class_uid, ReferencedSOPInstanceUID=one.instance_uid)
        )
    series = [
        item(SeriesInstanceUID=uid, ReferencedSOPSequence=items) for uid, items in by_series.items()
    ]
    return [item(StudyInstanceUID=study_uid, ReferencedSeriesSequence=series)]


def item(**values: Any) -> Dataset:
    item = Dataset()
    for keyword, value in values.items():
        setattr(item, keyword, value)
    return item


def _character_set(report: Report) -> str:
    """Older archives know only Latin-1, so UTF-8 is kept for text that needs it."""
    text = repr((report.subject, report.series, report.review))
    return "ISO_IR 100" if max(text) <= "\xff" else "ISO_IR 192"


def _fitted(text: str, size: int) -> str:
    return printable(text).encode()[:size].decode(errors="ignore")


def _date(text: str) -> str:
    try:
        day = date.fromisoformat(text.replace(".", "-"))
    except ValueError:
        return ""
    return f"{day:%Y%m%d}" if 1800 < day.year < 3000 else ""


def _time(text: str) -> str:
    digits = text.replace(":", "")
    return (
        digits if re.fullmatch(r"([01]\d|2[0-3])([0-5]\d([0-5]\d(\.\d{1,6})?)?)?", digits) else ""
    )
