"""What is due. The tables are the truth: work that an engine loses simply falls due again."""

from dataclasses import dataclass
from enum import StrEnum
from typing import cast

from sqlalchemy import ColumnElement, exists, select, update

from qcnode.domain.errors import ConflictError
from qcnode.pipeline.context import Context
from qcnode.store.tables import DeliveryRow, InstanceRow, SeriesRow, Stage, StudyRow, Work

_AT_A_TIME = 6


class Kind(StrEnum):
    SERIES = "series"
    STUDY = "study"


TABLES: dict[Kind, type[SeriesRow] | type[StudyRow]] = {
    Kind.SERIES: SeriesRow,
    Kind.STUDY: StudyRow,
}


@dataclass(frozen=True)
class Job:
    kind: Kind
    row_id: int
    arrivals: int


def due_jobs(context: Context, horizon: float, workers: int = 1) -> list[Job]:
    """The longest overdue. Silence is known only up to `horizon`, where the index ends.

    Background work is handed out only while no live series waits, and never much of it.
    """
    still_arriving = exists().where(
        SeriesRow.study_id == StudyRow.id, SeriesRow.state == Stage.RECEIVING
    )
    quiet = StudyRow.last_arrival_at <= horizon - context.settings.study.quiet_seconds

    def oldest(kind: Kind, count: int, *conditions: ColumnElement[bool]) -> list[Job]:
        table = TABLES[kind]
        due = select(table.id, table.arrivals).where(table.due_at <= horizon, *conditions)
        return [Job(kind, *row) for row in session.execute(due.order_by(table.due_at).limit(count))]

    with context.database.read() as session:
        series = oldest(Kind.SERIES, _AT_A_TIME * workers, ~SeriesRow.background)
        series = series or oldest(Kind.SERIES, 2 * workers, SeriesRow.background.is_(True))
        return series + oldest(Kind.STUDY, workers, quiet, ~still_arriving)


def due_destinations(context: Context) -> list[str]:
    if context.settings.reports.shadow:
        return []
    with context.database.read() as session:
        due = {
            name
            for column in (DeliveryRow.due_at, DeliveryRow.ask_at)
            for name in session.scalars(
                select(DeliveryRow.destination).where(column <= context.now()).distinct()
            )
        }
    return [one.name for one in context.settings.destinations if one.name in due]


def complete_now(context: Context, series_id: int) -> None:
    """Stop waiting for more images of a series, and of its study."""
    with context.database.write() as session:
        row, now = session.get_one(SeriesRow, series_id), context.now()
        if row.state not in list(Stage):
            raise ConflictError("this series is complete already")
        if row.state == Stage.RECEIVING:
            row.hurried, row.due_at, row.arrivals = True, now, row.arrivals + 1
        row.study.last_arrival_at = now - context.settings.study.quiet_seconds
        row.study.due_at = row.study.due_at and now


def reprocess(context: Context, *conditions: ColumnElement[bool]) -> int:
    """Analyse again, behind live work, the series whose images are still there."""
    held = exists().where(InstanceRow.series_id == SeriesRow.id)
    again = update(SeriesRow).where(held, SeriesRow.due_at.is_(None), *conditions)
    values = {
        "state": Stage.RECEIVING,
        "due_at": context.now(),
        "crashes": 0,
        "background": True,
        "hurried": True,
    }
    with context.database.write() as session:
        return len(
            session.scalars(
                again.values(arrivals=SeriesRow.arrivals + 1, **values).returning(SeriesRow.id)
            ).all()
        )


def postpone(context: Context, job: Job, *, counts: bool) -> None:
    """After a step has raised."""
    with context.database.write() as session:
        row = cast(Work, session.get_one(TABLES[job.kind], job.row_id))
        row.running_on, row.crashes = None, row.crashes + counts
        if row.due_at is not None:
            row.due_at = context.now() + (2 if counts else 30)


def resume(context: Context, *, after_crash: bool, alone: bool = True) -> None:
    """At a worker's start. Only its own crash counts against what it was working on."""
    with context.database.write() as session:
        for table in TABLES.values():
            session.execute(
                update(table)
                .where(table.running_on == context.worker)
                .values(running_on=None, crashes=table.crashes + int(after_crash))
            )
        if alone and not after_crash:
            # Nothing could arrive while the node was down, so the silence starts again.
            now, arriving = context.now(), SeriesRow.state == Stage.RECEIVING
            due_at = now + context.settings.series.quiet_seconds
            session.execute(
                update(SeriesRow)
                .where(arriving)
                .values(last_arrival_at=now, due_at=due_at, arrivals=SeriesRow.arrivals + 1)
            )
            unmeasured = StudyRow.due_at.is_not(None) | StudyRow.id.in_(
                select(SeriesRow.study_id).where(arriving)
            )
            session.execute(
                update(StudyRow)
                .where(unmeasured)
                .values(last_arrival_at=now, arrivals=StudyRow.arrivals + 1)
            )
