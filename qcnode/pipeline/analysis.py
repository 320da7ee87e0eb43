"""The steps that analyse a complete series and measure a complete study.

Each may run twice or late without harm: it does nothing unless its row is still at the count of
arrivals that it was asked for, and checks that again in the transaction that keeps its result.
"""

import logging
from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import select
from sqlalchemy.orm import Session

from qcnode import analyses
from qcnode.analyses.site import Site
from qcnode.domain.report import Report
from qcnode.domain.results import SeriesResult
from qcnode.domain.series import Series
from qcnode.domain.vocabulary import Verdict
from qcnode.pipeline import records
from qcnode.pipeline.context import Context
from qcnode.pipeline.publishing import publish
from qcnode.store import protocols
from qcnode.store.tables import SeriesRow, Stage, StudyRow, Work

log = logging.getLogger(__name__)

MAX_CRASHES = 3


def analyse_series(context: Context, series_id: int, arrivals: int) -> None:
    with context.database.write() as session:
        row = session.get_one(SeriesRow, series_id)
        if not _begin(context, row, arrivals):
            return
    if row.crashes >= MAX_CRASHES:
        _set_aside(context, series_id)
        return
    with context.database.read() as session:
        series = _unless_ignored(
            context, context.load_series(session, session.get_one(SeriesRow, series_id)), row.caller
        )
        site = _site_for(context, session, row, series)

    patience_ends = row.last_arrival_at + context.settings.series.gap_seconds
    if series.seems_incomplete and not row.hurried and context.now() < patience_ends:
        with context.database.write() as session:
            _end(session.get_one(SeriesRow, series_id), arrivals, due_at=patience_ends)
        return

    result = analyses.analyse_series(series, site)
    look = None if result.reason else records.look_of(row, series, result)
    with context.database.write() as session:
        row = session.get_one(SeriesRow, series_id)
        if not _end(row, arrivals):
            return
        _describe(row, series, result)
        row.joint = not result.reason and analyses.is_joint(series, site)
        row.state = Stage.AWAITING_STUDY if row.joint else result.verdict
        if look:
            session.merge(look)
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
        .order_by(SeriesRow.last_arrival_at, SeriesRow.id)
    )
    with context.database.write() as session:
        study = session.get_one(StudyRow, study_id)
        if not _begin(context, study, arrivals):
            return
    with context.database.read() as session:
        rows = session.scalars(joint).all()
        series = [context.load_series(session, row) for row in rows]
    results = [records.stored_result(row) for row in rows]

    report = None
    if series and study.crashes >= MAX_CRASHES:
        failure = analyses.failure(series[0], "it crashed or hung the node repeatedly")
        report = analyses.compose(series, results, [failure])
    elif series:
        report = analyses.conclude(series, results, context.site)
    with context.database.write() as session:
        study = session.get_one(StudyRow, study_id)
        rows = session.scalars(joint).all()
        # A series that has grown meanwhile makes the study due again when it has been analysed.
        if _end(study, arrivals) and report and all(row.state != Stage.RECEIVING for row in rows):
            _keep(context, session, rows, series, report)
            first = min(rows, key=lambda row: row.protocol)
            own = first.indicators or {"values": {}, "parameters": {}}
            first.indicators = own | {
                "values": own["values"] | dict(records.report_indicators(report))
            }
            log.info(
                "study %r: %d series measured together, %s", study.uid, len(rows), report.verdict
            )


def _begin(context: Context, row: Work, arrivals: int) -> bool:
    wanted = row.arrivals == arrivals and row.due_at is not None
    row.running_on = context.worker if wanted else None
    return wanted


def _end(row: Work, arrivals: int, *, due_at: float | None = None) -> bool:
    """Of two workers that ran the same step, only the first finds it still due."""
    wanted = row.arrivals == arrivals and row.due_at is not None
    row.running_on = None
    if wanted:
        row.due_at = due_at
    return wanted


def _unless_ignored(context: Context, series: Series, caller: str) -> Series:
    values = {
        "description": series.description,
        "body_part": series.stacks[0].acquisition.body_part if series.stacks else "",
        "caller": caller,
        "scanner": series.scanner,
    }
    for number, rule in enumerate(context.settings.ignore, 1):
        if rule.fits(**values):
            return replace(
                series, skipped_because=f"ignored by rule {number}", seems_incomplete=False
            )
    return series


def _site_for(context: Context, session: Session, row: SeriesRow, series: Series) -> Site:
    if not series.protocol:
        return context.site
    key = series.scanner or row.caller, series.protocol
    return replace(
        context.site,
        history=protocols.history(session, *key, before=row.id),
        reference=protocols.reference(session, *key),
    )


def _describe(row: SeriesRow, series: Series, result: SeriesResult) -> None:
    subject = series.subject
    row.result, row.title = records.dump_result(result), result.title
    row.patient_id, row.patient_name, row.accession = (
        subject.patient_id,
        subject.patient_name,
        subject.accession,
    )
    row.scanner = series.scanner or row.caller
    if not result.reason:
        row.software, row.protocol = series.software, series.protocol
        row.indicators = None if series.is_localizer else records.series_indicators(result)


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
        why = f"its analysis crashed or hung {row.crashes} times: see the log"
        result = SeriesResult(
            study_uid=row.study.uid,
            series_uid=row.uid,
            number=None,
            description="",
            failed_because=why,
        )
        row.result, row.scanner = records.dump_result(result), row.scanner or row.caller
        row.state, row.joint, row.running_on, row.due_at = Verdict.FAILED, False, None, None
    log.error("series %r is set aside: %s", row.uid, why)
