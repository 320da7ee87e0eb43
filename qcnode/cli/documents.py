"""Results for a program to read: the JSON and the table of `qcnode check`."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from qcnode.domain.grouping import grouped
from qcnode.domain.report import Report
from qcnode.domain.results import Measurement, SeriesResult
from qcnode.domain.vocabulary import Verdict
from qcnode.spreadsheets import write_table

if TYPE_CHECKING:
    from qcnode.pipeline.files import Checked

_BESIDE_A_VALUE = ("lower", "upper", "uncertain", "length_mm", "per_height_squared")


def check_document(checked: "Checked") -> dict[str, object]:
    reports = checked.reports
    return {
        "series": [_series(one) for report in reports for one in report.series],
        "measurements": [
            measurement_document(one, report.subject.study_uid)
            for report in reports
            for one in report.measurements
        ],
        "withheld": [
            {
                "study_instance_uid": report.subject.study_uid,
                "name": one.quantity,
                "reason": one.reason,
            }
            for report in reports
            for one in report.withheld
        ],
        "unreadable": [{"path": str(one.path), "reason": one.reason} for one in checked.unreadable],
        "models": {model.name: model.version for report in reports for model in report.models},
    }


def measurement_document(measurement: Measurement, study_uid: str | None) -> dict[str, object]:
    values = asdict(measurement)
    unit = values.pop("quantity").unit
    return {"study_instance_uid": study_uid, "name": measurement.name, "unit": unit, **values}


def write_cohort(checked: "Checked", path: Path) -> None:
    studies = grouped(checked.reports, lambda report: report.subject.study_uid)
    rows = [_study(one, checked.sources[one[0].subject.study_uid]) for one in studies]
    write_table(path, rows, dict.fromkeys(column for row in rows for column in row))


def _series(result: SeriesResult) -> dict[str, object]:
    return {
        "study_instance_uid": result.study_uid,
        "series_instance_uid": result.series_uid,
        "series_number": result.number,
        "description": result.description,
        "status": result.verdict,
        "reason": result.reason,
        "stacks": [asdict(stack) for stack in result.stacks],
        "quality": asdict(result.quality) if result.quality else None,
        "findings": [asdict(finding) for finding in result.findings],
    }


def _study(reports: Sequence[Report], source: Path) -> dict[str, object]:
    subject, series = reports[0].subject, [one for report in reports for one in report.series]
    row: dict[str, object] = {
        "source": str(source),
        "study_instance_uid": subject.study_uid,
        "patient_id": subject.patient_id,
        "study_date": subject.study_date,
        "series": len(series),
        "flagged": sum(one.verdict in (Verdict.FLAGGED, Verdict.FAILED) for one in series),
        "findings": " ".join(sorted({finding.code for one in series for finding in one.findings})),
    }
    for measurement in (one for report in reports for one in report.measurements):
        row[measurement.name] = measurement.value
        beside = {f"{measurement.name}_{key}": getattr(measurement, key) for key in _BESIDE_A_VALUE}
        row |= {column: value for column, value in beside.items() if value is not None}
    return row
