"""The steps as DBOS workflows, and the loop that feeds their queues."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from dbos import DBOS, SetEnqueueOptions, WorkflowHandle
from dbos import error as dbos_error
from sqlalchemy.exc import OperationalError

from qcnode.domain.errors import ModelError
from qcnode.pipeline import analysis, delivery, schedule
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
_NOT_THE_IMAGES = (OSError, OperationalError, ModelError)


def run_step(context: Context, job: Job) -> None:
    try:
        _STEPS[job.kind](context, job.row_id, job.arrivals)
    except Exception as error:
        log.exception("the work on %s %d broke off, and will be tried again", job.kind, job.row_id)
        schedule.postpone(context, job, counts=not isinstance(error, _NOT_THE_IMAGES))


class Worker:
    def __init__(self, context: Context, *, after_crash: bool) -> None:
        self._context = context
        self._indexer = Indexer(context)
        self._queued: dict[str, WorkflowHandle[None]] = {}
        schedule.resume(context, after_crash=after_crash)

        @DBOS.workflow(name="analyse", max_recovery_attempts=None)
        def analyse(kind: str, row_id: int, arrivals: int) -> None:
            DBOS.run_step({"name": kind}, run_step, context, Job(Kind(kind), row_id, arrivals))

        @DBOS.workflow(name="deliver", max_recovery_attempts=None)
        def deliver(destination: str) -> None:
            DBOS.run_step({"name": "send"}, delivery.deliver, context, destination)

        self._analyse, self._deliver = analyse, deliver
        queues = context.settings.data_dir / "workflows.sqlite"
        DBOS(
            config={
                "name": "qcnode",
                "system_database_url": f"sqlite:///{queues}",
                "application_version": _WORKFLOW_VERSION,
                "log_level": "ERROR",
            }
        )
        DBOS.launch()
        # One analysis already uses every core. A slow archive must not hold up another.
        DBOS.register_queue("analysis", worker_concurrency=1, polling_interval_sec=_POLL_S)
        DBOS.register_queue("delivery", polling_interval_sec=_POLL_S)

    def run(self, stop: threading.Event) -> None:
        pause = 0.0
        while not stop.wait(pause):
            try:
                self._tick()
                pause = _TICK_S
            except (OSError, OperationalError) as error:
                log.error(
                    "cannot use the data folder, trying again: %s", getattr(error, "orig", error)
                )
                pause = 5
        DBOS.destroy(workflow_completion_timeout_sec=5)

    def _tick(self) -> None:
        self._forget_finished()
        horizon = self._indexer.catch_up()
        for job in schedule.due_jobs(self._context, horizon):
            self._enqueue(
                "analysis",
                f"{job.kind} {job.row_id}",
                self._analyse,
                job.kind.value,
                job.row_id,
                job.arrivals,
            )
        for name in schedule.due_destinations(self._context):
            self._enqueue("delivery", f"destination {name}", self._deliver, name)

    def _enqueue(
        self, queue: str, key: str, workflow: Callable[..., None], *arguments: Any
    ) -> None:
        """Unless it is there already, perhaps from before a restart."""
        if key not in self._queued:
            with (
                SetEnqueueOptions(deduplication_id=key),
                suppress(dbos_error.DBOSQueueDeduplicatedError),
            ):
                self._queued[key] = DBOS.enqueue_workflow(queue, workflow, *arguments)

    def _forget_finished(self) -> None:
        """The outcome is in our own tables, so DBOS's record of it would only pile up."""
        if self._queued:
            finished = DBOS.list_workflows(
                status=["SUCCESS", "ERROR"], load_input=False, load_output=False
            )
            if identifiers := [one.workflow_id for one in finished]:
                DBOS.delete_workflows(identifiers)
                self._queued = {
                    key: one
                    for key, one in self._queued.items()
                    if one.workflow_id not in identifiers
                }
