"""Reading one of our Structured Reports back, as any consumer of TID 1500 could."""

from collections.abc import Iterator

from highdicom import sr
from pydicom import Dataset

from qcnode.reports import codes


def outline(report: Dataset) -> Iterator[str]:
    """The verdict, each finding and each measurement, a line each."""
    for group in sr.MeasurementReport.from_sequence([report]).get_image_measurement_groups():
        values = {item.name.value: item.value for item in group[0].ContentSequence}
        numbers = group.get_measurements()
        if group.finding_type == codes.REPORT:
            yield f"{values[codes.VERDICT.value].meaning}: {group.tracking_identifier}"
        elif group.finding_type == codes.REVIEW:
            confirmed = values[codes.FAULT_CONFIRMED.value] == codes.YES
            said = "fault confirmed" if confirmed else "no fault"
            yield f"Review: {said}. {values.get(codes.COMMENT.value, '')}".strip()
        elif group.finding_type and codes.SEVERITY.value in values:
            yield f"{group.finding_type.meaning}. {values[codes.COMMENT.value]}"
        elif codes.WITHHELD_BECAUSE.value in values:
            yield f"{group.tracking_identifier}: withheld"
        elif codes.LOWER_LIMIT.value in values:
            interval = (
                f"{values[codes.LOWER_LIMIT.value]:.2f} to {values[codes.UPPER_LIMIT.value]:.2f}"
            )
            value = f"{numbers[0].value:.2f} {numbers[0].unit.value}"
            yield f"{group.tracking_identifier}: {value} ({interval})"
