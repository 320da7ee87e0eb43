"""What a node holds and what it is waiting for, whether or not it is running."""

import shutil
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from sqlalchemy import distinct, func, inspect, select
from sqlalchemy.orm import Session

from qcnode.store.database import Database
from qcnode.store.spool import Spool
from qcnode.store.tables import DeliveryRow, InstanceRow, ReportRow, SegmentRow, SeriesRow


@dataclass(frozen=True, kw_only=True)
class Queue:
    destination: str
    delivered: int
    waiting: int
    problem: str | None
    """Why the oldest of the waiting has not gone through."""


@dataclass(frozen=True, kw_only=True)
class Setback:
    """A series that was not analysed."""

    series_instance_uid: str
    state: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class Status:
    instances: int = 0
    unindexed: int = 0
    """Of those, the ones that are safe in the spool but have no series yet."""
    series: dict[str, int] = field(default_factory=dict)
    """By state."""
    reports: int = 0
    deliveries: list[Queue] = field(default_factory=list)
    not_analysed: list[Setback] = field(default_factory=list)
    """The latest."""
    last_image_at: dict[str, float] = field(default_factory=dict)
    """By caller."""
    free_bytes: int | None = None


def read_status(data_dir: Path) -> Status:
    database = Database(data_dir)
    try:
        if not (
            database.path.exists() and inspect(database.engine).has_table(SeriesRow.__tablename__)
        ):
            return Status()
        with database.read() as session:
            states = select(SeriesRow.state, func.count()).group_by(SeriesRow.state)
            callers = select(SeriesRow.caller, func.max(SeriesRow.last_arrival_at)).group_by(
                SeriesRow.caller
            )
            indexed, unindexed = _instances(session, Spool(data_dir))
            return Status(
                instances=indexed + unindexed,
                unindexed=unindexed,
                series=dict(session.execute(states).all()),
                reports=session.scalar(select(func.count(ReportRow.id))) or 0,
                deliveries=_queues(session),
                not_analysed=_setbacks(session),
                last_image_at=dict(session.execute(callers).all()),
                free_bytes=shutil.disk_usage(data_dir).free,
            )
    finally:
        database.close()


def _instances(session: Session, spool: Spool) -> tuple[int, int]:
    """An image counts from its Success on, and the index runs a little behind that."""
    known = {row.name: row for row in session.scalars(select(SegmentRow))}
    unindexed = set()
    for name in spool.segments():
        row = known.get(name)
        if not (row and row.finished):
            unindexed |= {
                one.instance_uid for one in spool.records(name, row.indexed_to if row else 0)
            }
    counted = select(func.count(distinct(InstanceRow.uid)))
    new, uids = len(unindexed), iter(unindexed)
    while batch := list(islice(uids, 500)):
        new -= session.scalar(counted.where(InstanceRow.uid.in_(batch))) or 0
    return session.scalar(counted) or 0, new


def _queues(session: Session) -> list[Queue]:
    counts = select(
        DeliveryRow.destination,
        func.count(DeliveryRow.delivered_at),
        func.count(DeliveryRow.due_at),
    )
    oldest = (
        select(DeliveryRow.problem)
        .where(DeliveryRow.due_at.is_not(None))
        .order_by(DeliveryRow.id)
        .limit(1)
    )
    return [
        Queue(
            destination=name,
            delivered=delivered,
            waiting=waiting,
            problem=session.scalar(oldest.where(DeliveryRow.destination == name)),
        )
        for name, delivered, waiting in session.execute(counts.group_by(DeliveryRow.destination))
    ]


def _setbacks(session: Session) -> list[Setback]:
    latest = select(SeriesRow).order_by(SeriesRow.id.desc()).limit(5)
    return [
        Setback(
            series_instance_uid=row.uid, state=state, reason=(row.result or {})[f"{state}_because"]
        )
        for state in ("failed", "skipped")
        for row in session.scalars(latest.where(SeriesRow.state == state))
    ]
