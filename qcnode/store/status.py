"""What a node holds and what it is waiting for, whether or not it is running."""

from contextlib import closing, suppress
from dataclasses import dataclass, field
from itertools import islice

from sqlalchemy import distinct, func, select
from sqlalchemy.orm import Session

from qcnode.settings import Settings
from qcnode.store.database import Database
from qcnode.store.spool import Spool
from qcnode.store.tables import (
    DeliveryRow,
    InstanceRow,
    ObjectRow,
    ReportRow,
    SegmentRow,
    SeriesRow,
    StudyRow,
    WorkerRow,
)


@dataclass(frozen=True, kw_only=True)
class Queue:
    destination: str
    delivered: int
    waiting: int
    uncommitted: int
    problem: str | None
    """Why the oldest of the waiting has not gone through."""
    waiting_since: float | None


@dataclass(frozen=True, kw_only=True)
class Setback:
    """A series that was not analysed."""

    series_instance_uid: str
    state: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class Misfiled:
    """A report whose images have since come under another patient."""

    report_id: int
    study_instance_uid: str
    sop_instance_uids: list[str]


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
    misfiled: list[Misfiled] = field(default_factory=list)
    last_image_at: dict[str, float] = field(default_factory=dict)
    """By caller."""
    workers: dict[str, float] = field(default_factory=dict)
    """When each was last heard of."""
    free_bytes: int | None = None


def read_status(settings: Settings) -> Status:
    with closing(Database.of(settings)) as database:
        if not database.exists():
            return Status()
        with database.read() as session:
            return current_status(session, Spool(settings.data_dir))


def current_status(session: Session, spool: Spool) -> Status:
    states = select(SeriesRow.state, func.count()).group_by(SeriesRow.state)
    callers = select(SeriesRow.caller, func.max(SeriesRow.last_arrival_at)).group_by(
        SeriesRow.caller
    )
    indexed, unindexed = _instances(session, spool)
    return Status(
        instances=indexed + unindexed,
        unindexed=unindexed,
        series=dict(session.execute(states).all()),
        reports=session.scalar(select(func.count(ReportRow.id))) or 0,
        deliveries=queues(session),
        not_analysed=_setbacks(session),
        misfiled=misfiled(session),
        last_image_at=dict(session.execute(callers).all()),
        workers=dict(session.execute(select(WorkerRow.name, WorkerRow.seen_at)).all()),
        free_bytes=spool.free_bytes,
    )


def _instances(session: Session, spool: Spool) -> tuple[int, int]:
    """An image counts from its Success on, and the index runs a little behind that."""
    known = {row.name: row for row in session.scalars(select(SegmentRow))}
    unindexed = set()
    for name in spool.segments():
        row = known.get(name)
        if not (row and row.finished):
            with suppress(FileNotFoundError):
                records = spool.records(name, row.indexed_to if row else 0)
                unindexed |= {one.instance_uid for one in records}
    counted = select(func.count(distinct(InstanceRow.uid)))
    new, uids = len(unindexed), iter(unindexed)
    while batch := list(islice(uids, 500)):
        new -= session.scalar(counted.where(InstanceRow.uid.in_(batch))) or 0
    return session.scalar(counted) or 0, new


def queues(session: Session) -> list[Queue]:
    counts = select(
        DeliveryRow.destination,
        func.count(DeliveryRow.delivered_at),
        func.count(DeliveryRow.due_at),
        func.count(DeliveryRow.ask_at),
    ).group_by(DeliveryRow.destination)
    pending = (
        select(DeliveryRow.problem, ReportRow.created_at)
        .join(DeliveryRow.object)
        .join(ReportRow)
        .where(DeliveryRow.due_at.is_not(None) | DeliveryRow.ask_at.is_not(None))
        .order_by(DeliveryRow.id)
    )
    found = []
    for name, delivered, waiting, uncommitted in session.execute(
        counts.order_by(DeliveryRow.destination)
    ):
        oldest = pending.where(DeliveryRow.destination == name).limit(1)
        problem, since = session.execute(oldest).one() if waiting or uncommitted else (None, None)
        found.append(
            Queue(
                destination=name,
                delivered=delivered,
                waiting=waiting,
                uncommitted=uncommitted,
                problem=problem,
                waiting_since=since,
            )
        )
    return found


def misfiled(session: Session) -> list[Misfiled]:
    wrong = select(ReportRow.id, StudyRow.uid).join(StudyRow).where(ReportRow.misfiled)
    return [
        Misfiled(
            report_id=report_id,
            study_instance_uid=study_uid,
            sop_instance_uids=list(
                session.scalars(select(ObjectRow.uid).filter_by(report_id=report_id))
            ),
        )
        for report_id, study_uid in session.execute(wrong.order_by(ReportRow.id))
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
