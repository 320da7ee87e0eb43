"""Which series wait for a reviewer, and in which order."""

import zlib
from collections.abc import Sequence

from sqlalchemy import update
from sqlalchemy.orm import Session

from qcnode.domain.report import Report
from qcnode.domain.results import SeriesResult
from qcnode.domain.vocabulary import Severity
from qcnode.store.tables import ReviewState, SeriesRow, VerdictRow


def enter(
    session: Session, rows: Sequence[SeriesRow], report: Report, sample_percent: float
) -> None:
    """A new report voids earlier verdicts. Its worst series stands for it on the list."""
    results = {one.series_uid: one for one in report.series}
    session.execute(
        update(VerdictRow)
        .where(VerdictRow.series_id.in_([row.id for row in rows]))
        .values(stands=False)
    )
    for row in rows:
        row.gravity, row.review = _gravity(results[row.uid]), None
        row.faults = _faults([results[row.uid]])
    worst = max(rows, key=lambda row: (row.gravity, -row.id))
    worst.faults = _faults(report.series)
    drawn = zlib.crc32(worst.uid.encode()) % 10_000 < 100 * sample_percent
    worst.sampled = drawn and not worst.gravity
    if worst.gravity or drawn:
        worst.review = ReviewState.OPEN


def _gravity(result: SeriesResult) -> int:
    return sum(finding.gravity for finding in result.findings)


def _faults(results: Sequence[SeriesResult]) -> str:
    serious = [
        one for result in results for one in result.findings if one.severity is not Severity.INFO
    ]
    codes = dict.fromkeys(one.code for one in sorted(serious, key=lambda one: -one.gravity))
    return f" {' '.join(codes)} " if codes else ""
