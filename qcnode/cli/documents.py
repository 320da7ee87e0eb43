"""Results for a program to read: the JSON of `qcnode check`."""

from collections.abc import Sequence
from dataclasses import asdict

from qcnode.domain.report import Report
from qcnode.domain.results import Measurement, SeriesResult
from qcnode.imaging.files import Unreadable


def check_document(
    reports: Sequence[Report], unreadable: Sequence[Unreadable]
) -> dict[str, object]:
    def of_study(report: Report) -> dict[str, object]:
        return {"study_instance_uid": report.subject.study_uid}

    return {
        "series": [of_study(report) | _series(one) for report in reports for one in report.series],
        "measurements": [
            of_study(report) | _measurement(one)
            for report in reports
            for one in report.measurements
        ],
        "withheld": [
            of_study(report) | {"name": one.quantity, "reason": one.reason}
            for report in reports
            for one in report.withheld
        ],
        "unreadable": [{"path": str(one.path), "reason": one.reason} for one in unreadable],
        "models": {model.name: model.version for report in reports for model in report.models},
    }


def _series(result: SeriesResult) -> dict[str, object]:
    return {
        "series_instance_uid": result.series_uid,
        "series_number": result.number,
        "description": result.description,
        "status": result.verdict,
        "reason": result.reason,
        "stacks": [asdict(stack) for stack in result.stacks],
        "quality": asdict(result.quality) if result.quality else None,
        "findings": [asdict(finding) for finding in result.findings],
    }


def _measurement(measurement: Measurement) -> dict[str, object]:
    values = asdict(measurement)
    return {"name": measurement.name, "unit": values.pop("quantity").unit, **values}
