"""Which workers are alive. The one that has been so for longest indexes and hands out work."""

from sqlalchemy import delete, select, update

from qcnode.pipeline.context import Context
from qcnode.pipeline.schedule import TABLES
from qcnode.store.tables import WorkerRow

BEAT_S = 2


def beat(context: Context) -> list[str]:
    """Say that this worker lives, and give up on the silent. Returns the living, leader first."""
    now = context.now()
    with context.database.write() as session:
        row = session.get(WorkerRow, context.worker) or WorkerRow(
            name=context.worker, started_at=now
        )
        row.seen_at = now
        session.add(row)
        silent = WorkerRow.seen_at < now - context.settings.database.takeover_seconds
        # On SQLite there is only ever one, which may have had another name before.
        lost = silent if context.database.server else WorkerRow.name != context.worker
        if gone := session.scalars(delete(WorkerRow).where(lost).returning(WorkerRow.name)).all():
            for table in TABLES.values():
                session.execute(
                    update(table).where(table.running_on.in_(gone)).values(running_on=None)
                )
        return list(
            session.scalars(select(WorkerRow.name).order_by(WorkerRow.started_at, WorkerRow.name))
        )


def leave(context: Context) -> None:
    with context.database.write() as session:
        session.execute(delete(WorkerRow).filter_by(name=context.worker))
