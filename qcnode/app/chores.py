"""What a worker does by the clock. A wake-up that is late or doubled does no harm."""

import logging
from datetime import UTC, datetime

from apscheduler.schedulers.background import BackgroundScheduler

from qcnode.audit.nightly import catch_up
from qcnode.pipeline.context import Context
from qcnode.store.retention import Retention

logging.getLogger("apscheduler").setLevel(logging.ERROR)


def start_chores(context: Context) -> None:
    audit, now = context.settings.audit, datetime.now(UTC)
    scheduler = BackgroundScheduler(
        timezone=audit.timezone, job_defaults={"misfire_grace_time": None}
    )
    scheduler.add_job(
        catch_up,
        "cron",
        [context],
        hour=audit.at.hour,
        minute=audit.at.minute,
        second=audit.at.second,
    )
    # For downtime, changes of the clock, and notices that have failed.
    scheduler.add_job(catch_up, "interval", [context], minutes=5, next_run_time=now)
    retention = Retention(context.settings, context.database, context.spool)
    scheduler.add_job(retention.run, "interval", minutes=1, next_run_time=now)
    scheduler.start()
