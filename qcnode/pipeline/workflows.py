"""The steps as DBOS workflows, and the loop that feeds their queues."""

import faulthandler
import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from dbos import DBOS, SetWorkflowID
from sqlalchemy.exc import DBAPIError, InterfaceError, OperationalError

from qcnode.domain.errors import ModelError, SettingsError
from qcnode.pipeline import analysis, delivery, schedule, workers
from qcnode.pipeline.context import Context
from qcnode.pipeline.indexing import Indexer
from qcnode.pipeline.schedule import Job, Kind

log = logging.getLogger(__name__)

_TICK_S = 0.05
_POLL_S = 0.1
# DBOS recovers only work of its own version. Workflows carry nothing but identifiers, so this can
# stay the same from release to release, and work that is pending across an upgrade finishes.
_WORKFLOW_VERSION = "1"
_STEPS = {Kind.SERIES: analysis.analyse_series, Kind.STUDY: analysis.measure_study}
_NOT_THE_IMAGES = (OSError, OperationalError, InterfaceError, ModelError, SettingsError)


def run_step(context: Context, job: Job) -> None:
    try:
        _STEPS[job.kind](context, job.row_id, job.arrivals)
    except Exception as error:
        log.exception("the work on %s %d broke off, and will be tried again", job.kind, job.row_id)
        schedule.postpone(context, job, counts=not isinstance(error, _NOT_THE_IMAGES))


def _run_within_time(context: Context, job: Job) -> None:
    """A step that hangs ends the process, which counts as a crash. This needs no Python to run."""
    faulthandler.dump_traceback_later(context.settings.series.timeout_seconds, exit=True)
    try:
        run_step(context, job)
    finally:
        faulthandler.cancel_dump_traceback_later()


class Worker:
    def __init__(self, context: Context, *, after_crash: bool) -> None:
        self._context = context
        self._indexer = Indexer(context)
        self._living, self._queued = workers.beat(context), True
        schedule.resume(context, after_crash=after_crash, alone=len(self._living) == 1)

        @DBOS.workflow(name="analyse", max_recovery_attempts=None)
        def analyse(kind: str, row_id: int, arrivals: int) -> None:
            DBOS.run_step(
                {"name": kind}, _run_within_time, context, Job(Kind(kind), row_id, arrivals)
            )

        @DBOS.workflow(name="deliver", max_recovery_attempts=None)
        def deliver(destination: str) -> None:
            DBOS.run_step({"name": "send"}, delivery.deliver, context, destination)

        self._analyse, self._deliver = analyse, deliver
        server, file = context.database.server, context.settings.data_dir / "workflows.sqlite"
        DBOS(
            config={
                "name": "qcnode",
                "system_database_url": server.render_as_string(False)
                if server
                else f"sqlite:///{file}",
                "application_version": _WORKFLOW_VERSION,
                "executor_id": context.worker,
                "log_level": "ERROR",
            }
        )
        DBOS.launch()
        # One analysis already uses every core. A slow archive must not hold up another.
        DBOS.register_queue("analysis", worker_concurrency=1, polling_interval_sec=_POLL_S)
        DBOS.register_queue("delivery", polling_interval_sec=_POLL_S)

    @property
    def leads(self) -> bool:
        return self._living[0] == self._context.worker

    def run(self, stop: threading.Event) -> None:
        pause, beat_at = 0.0, 0.0
        while not stop.wait(pause):
            try:
                if time.monotonic() > beat_at:
                    self._living, beat_at = (
                        workers.beat(self._context),
                        time.monotonic() + workers.BEAT_S,
                    )
                if self.leads:
                    self._tick()
                pause = _TICK_S
            except (OSError, DBAPIError) as error:
                log.error(
                    "cannot use the data folder or the database, trying again: %s",
                    getattr(error, "orig", error),
                )
                pause = 2
        DBOS.destroy(workflow_completion_timeout_sec=5)
        with suppress(OSError, DBAPIError):
            workers.leave(self._context)

    def _tick(self) -> None:
        context = self._context
        # Asked before what is due, so that what has just finished is not enqueued again.
        unfinished = self._unfinished() if self._queued else set()
        horizon = self._indexer.catch_up()
        delivery.take_answers(context)
        wanted: dict[str, tuple[str, Callable[..., None], tuple[Any, ...]]] = {
            f"{job.kind} {job.row_id}": (
                "analysis",
                self._analyse,
                (job.kind.value, job.row_id, job.arrivals),
            )
            for job in schedule.due_jobs(context, horizon, len(self._living))
        }
        for name in schedule.due_destinations(context):
            wanted[f"destination {name}"] = "delivery", self._deliver, (name,)
        self._queued = bool(unfinished or wanted)
        for key, (queue, workflow, arguments) in wanted.items():
            if key not in unfinished:
                with SetWorkflowID(key):
                    DBOS.enqueue_workflow(queue, workflow, *arguments)

    def _unfinished(self) -> set[str]:
        """Forget the others: what is over is in our tables, and what is lost falls due again."""
        listed = DBOS.list_workflows(load_input=False, load_output=False)
        unfinished = {
            one.workflow_id
            for one in listed
            if one.status == "ENQUEUED"
            or (one.status == "PENDING" and one.executor_id in self._living)
        }
        if over := [one.workflow_id for one in listed if one.workflow_id not in unfinished]:
            DBOS.delete_workflows(over)
        return unfinished
