"""The steps that analyse a complete series and measure a complete study.

Each may run twice or late without harm: it does nothing unless its row is still at the count of
arrivals that it was asked for, and checks that again in the transaction that keeps its result.
"""

import logging
from collections.abc import Sequence
from dataclasses import replace

from pydantic import TypeAdapter
from sqlalchemy import select
from sqlalchemy.orm import Session

from qcnode import analyses
from qcnode.domain.report import Report
from qcnode.domain.results import SeriesResult
from qcnode.domain.series import Series
from qcnode.domain.vocabulary import Verdict
from qcnode.pipeline.context import Context
from qcnode.pipeline.publishing import publish
from qcnode.store import protocols
from qcnode.store.tables import SeriesRow, Stage, StudyRow, Work

log = logging.getLogger(__name__)

MAX_CRASHES = 3
_RESULT = TypeAdapter(SeriesResult)


def analyse_series(context: Context, series_id: int, arrivals: int) -> None:
    with context.database.write() as session:
        row = session.get_one(SeriesRow, series_id)
        if not _begin(row, arrivals):
            return
    if row.crashes >= MAX_CRASHES:
        _set_aside(context, series_id)
        return
    with context.database.read() as session:
        series = context.load_series(session, session.get_one(SeriesRow, series_id))
        scanner, site = series.scanner or row.caller, context.site
        if series.protocol:
            site = replace(
                site,
                history=protocols.history(session, scanner, series.protocol, before=series_id),
                reference=protocols.reference(session, scanner, series.protocol),
            )

    patience_ends = row.last_arrival_at + context.settings.series.gap_seconds
    if series.seems_incomplete and context.now() < patience_ends:
        with context.database.write() as session:
            _end(session.get_one(SeriesRow, series_id), arrivals, due_at=patience_ends)
        return

    result = analyses.analyse_series(series, site)
    with context.database.write() as session:
        row = session.get_one(SeriesRow, series_id)
        if not _end(row, arrivals):
            return
        row.result = _RESULT.dump_python(result, mode="json")
        if not result.reason:
            row.scanner, row.software, row.protocol = scanner, series.software, series.protocol
        row.joint = not result.reason and analyses.is_joint(series, site)
        row.state = Stage.AWAITING_STUDY if row.joint else result.verdict
        if row.joint:
            study = row.study
            study.arrivals, study.crashes = study.arrivals + 1, 0
            study.due_at = study.last_arrival_at + context.settings.study.quiet_seconds
        elif not result.reason:
            _keep(context, session, [row], [series], analyses.compose([series], [result], []))
    log.info(
        "series %r: %s",
        row.uid,
        ", ".join(filter(None, [row.state.replace("_", " "), result.reason])),
    )


def measure_study(context: Context, study_id: int, arrivals: int) -> None:
    joint = (
        select(SeriesRow)
        .filter_by(study_id=study_id, joint=True)
        .order_by(SeriesRow.last_arrival_at)
    )
    with context.database.write() as session:
        study = session.get_one(StudyRow, study_id)
        if not _begin(study, arrivals):
            return
    with context.database.read() as session:
        rows = session.scalars(joint).all()
        series = [context.load_series(session, row) for row in rows]
    results = [_RESULT.validate_python(row.result) for row in rows]

    report = None
    if series and study.crashes >= MAX_CRASHES:
        report = analyses.compose(
            series, results, [analyses.failure(series[0], "it crashed the node repeatedly")]
        )
    elif series:
        report = analyses.conclude(series, results, context.site)
    with context.database.write() as session:
        study = session.get_one(StudyRow, study_id)
        rows = session.scalars(joint).all()
        # A series that has grown meanwhile makes the study due again when it has been analysed.
        if _end(study, arrivals) and report and all(row.state != Stage.RECEIVING for row in rows):
            _keep(context, session, rows, series, report)
            log.info(
                "study %r: %d series measured together, %s", study.uid, len(rows), report.verdict
            )


def _begin(row: Work, arrivals: int) -> bool:
    row.running = row.arrivals == arrivals and row.due_at is not None
    return row.running


def _end(row: Work, arrivals: int, *, due_at: float | None = None) -> bool:
    row.running = False
    if row.arrivals == arrivals:
        row.due_at = due_at
    return row.arrivals == arrivals


def _keep(
    context: Context,
    session: Session,
    rows: Sequence[SeriesRow],
    series: Sequence[Series],
    report: Report,
) -> None:
    publish(context, session, rows, series, report)
    verdicts = {result.series_uid: result.verdict for result in report.series}
    for row in rows:
        row.state = verdicts[row.uid]


def _set_aside(context: Context, series_id: int) -> None:
    """Without touching its images, since they may be the cause."""
    with context.database.write() as session:
        row = session.get_one(SeriesRow, series_id)
        why = f"its analysis broke off {row.crashes} times: see the log"
        result = SeriesResult(
            study_uid=row.study.uid,
            series_uid=row.uid,
            number=None,
            description="",
            failed_because=why,
        )
        row.result = _RESULT.dump_python(result, mode="json")
        row.state, row.joint, row.running, row.due_at = Verdict.FAILED, False, False, None
    log.error("series %r is set aside: %s", row.uid, why)
