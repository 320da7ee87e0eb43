"""What is due. The tables are the truth: work that an engine loses simply falls due again."""

from dataclasses import dataclass
from enum import StrEnum
from typing import cast

from sqlalchemy import exists, select, update

from qcnode.pipeline.context import Context
from qcnode.store.tables import DeliveryRow, SeriesRow, Stage, StudyRow, Work

_AT_A_TIME = 8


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


def due_jobs(context: Context, horizon: float) -> list[Job]:
    """The longest overdue. Silence is known only up to `horizon`, where the index ends."""
    still_arriving = exists().where(
        SeriesRow.study_id == StudyRow.id, SeriesRow.state == Stage.RECEIVING
    )
    quiet = StudyRow.last_arrival_at <= horizon - context.settings.study.quiet_seconds
    conditions = {Kind.SERIES: (), Kind.STUDY: (quiet, ~still_arriving)}
    with context.database.read() as session:
        return [
            Job(kind, row_id, arrivals)
            for kind, table in TABLES.items()
            for row_id, arrivals in session.execute(
                select(table.id, table.arrivals)
                .where(table.due_at <= horizon, *conditions[kind])
                .order_by(table.due_at)
                .limit(_AT_A_TIME)
            )
        ]


def due_destinations(context: Context) -> list[str]:
    if context.settings.reports.shadow:
        return []
    with context.database.read() as session:
        due = set(
            session.scalars(
                select(DeliveryRow.destination).where(DeliveryRow.due_at <= context.now())
            )
        )
    return [one.name for one in context.settings.destinations if one.name in due]


def postpone(context: Context, job: Job, *, counts: bool) -> None:
    """After a step has raised."""
    with context.database.write() as session:
        row = cast(Work, session.get_one(TABLES[job.kind], job.row_id))
        row.running, row.crashes = False, row.crashes + counts
        if row.due_at is not None:
            row.due_at = context.now() + (2 if counts else 30)


def resume(context: Context, *, after_crash: bool) -> None:
    """At a worker's start. Only its own crash counts against what it was working on."""
    with context.database.write() as session:
        for table in TABLES.values():
            session.execute(
                update(table)
                .where(table.running)
                .values(running=False, crashes=table.crashes + int(after_crash))
            )
        if not after_crash:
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
