"""Making each day's audit exactly once. A scheduler only wakes this: the rows say what is due."""

import logging
from collections.abc import Iterator
from datetime import date, datetime, timedelta

from sqlalchemy import select

from qcnode.domain.errors import SettingsError
from qcnode.pipeline.context import Context
from qcnode.store.tables import AuditRow, NodeRow

log = logging.getLogger(__name__)

_CLAIM_S = 900


def catch_up(context: Context) -> None:
    for day in _due(context):
        if row := _claim(context, day):
            try:
                _finish(context, day, row)
            finally:
                row.claimed_at = None
                with context.database.write() as session:
                    session.merge(row)


def _due(context: Context) -> Iterator[date]:
    settings = context.settings.audit
    with context.database.read() as session:
        day = datetime.fromtimestamp(
            session.scalars(select(NodeRow.created_at)).one(), settings.timezone
        ).date()
        done = set(
            session.scalars(
                select(AuditRow.date).where(AuditRow.headline.is_not(None), AuditRow.unsent == "")
            )
        )
    while (
        datetime.combine(day + timedelta(1), settings.at, settings.timezone).timestamp()
        <= context.now()
    ):
        if day.isoformat() not in done:
            yield day
        day += timedelta(1)


def _claim(context: Context, day: date) -> AuditRow | None:
    """A claim lapses, since its worker may have died."""
    with context.database.write() as session:
        row = session.get(AuditRow, day.isoformat()) or AuditRow(
            date=day.isoformat(), unsent="email webhook"
        )
        if (row.claimed_at or 0) > context.now() - _CLAIM_S or (row.headline and not row.unsent):
            return None
        row.claimed_at = context.now()
        session.add(row)
    return row


def _finish(context: Context, day: date, row: AuditRow) -> None:
    # These bring matplotlib and SciPy, which a worker needs only once a night.
    from qcnode.audit import content, documents, notices  # noqa: PLC0415

    settings = context.settings
    if row.headline is None:
        audit = content.compile_audit(context, day)
        documents.write_audit(audit, settings.audits_dir, settings.web.url or "")
        row.headline = audit.headline
        log.info("audit of %s: %s", day, audit.headline)
    stem, failed = settings.audits_dir / f"audit-{day}", {}
    for way in row.unsent.split():
        try:
            if way == "email" and settings.audit.email:
                notices.send_email(settings.audit.email, stem)
            if way == "webhook" and settings.audit.webhook:
                notices.call_webhook(settings.audit.webhook, stem)
        except (OSError, SettingsError) as error:
            failed[way] = f"{way}: {error}"
    problem = "; ".join(failed.values()) or None
    if problem and problem != row.problem:
        log.warning("the audit of %s will be sent again. %s", day, problem)
    row.unsent, row.problem = " ".join(failed), problem
