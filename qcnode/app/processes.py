"""What each child process runs. Each imports only what it needs, so the listener stays small."""

import logging
import os
import signal
import threading
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection

from qcnode.domain.errors import QcnodeError
from qcnode.domain.logs import start_logging
from qcnode.imaging.isolation import bind_to_parent
from qcnode.settings import Settings


@dataclass(frozen=True)
class Start:
    settings: Settings
    name: str
    """Among those that share the database."""
    log_level: int
    after_crash: bool = False


Role = Callable[[Start, Callable[[], None], threading.Event], None]
"""Says when it is ready, and returns when told to stop."""


def listener(start: Start, ready: Callable[[], None], stop: threading.Event) -> None:
    from qcnode.network.listener import Listener
    from qcnode.store.commitments import Inbox
    from qcnode.store.spool import Spool

    settings = start.settings
    spool = Spool(settings.data_dir, reserve_gb=settings.storage.refuse_below_gb)
    committers = {one.ae_title for one in settings.destinations if one.commitment}
    running = Listener(settings.dicom, spool, committers, Inbox(settings.data_dir).put)
    ready()
    while not stop.wait(60):
        spool.close_full()
    running.close()


def worker(start: Start, ready: Callable[[], None], stop: threading.Event) -> None:
    os.nice(10)  # a waiting scanner matters more than a waiting report; before any thread starts

    from qcnode import analyses, reports
    from qcnode.app.chores import start_chores
    from qcnode.pipeline.context import Context
    from qcnode.pipeline.workflows import Worker

    context = Context.open(start.settings, worker=start.name)
    analyses.prepare(context.site)
    reports.prepare()
    running = Worker(context, after_crash=start.after_crash)
    start_chores(context)
    ready()
    running.run(stop)


def web(start: Start, ready: Callable[[], None], stop: threading.Event) -> None:
    from qcnode.pipeline.context import Context
    from qcnode.review.server import serving

    context = Context.open(start.settings)
    with serving(context):
        ready()
        while not stop.wait(60):
            context.spool.close_full()


def main(role: Role, start: Start, parent: Connection) -> None:
    """Sends the parent None when it is ready, or else the reason why it cannot start."""
    bind_to_parent()
    start_logging(start.log_level)
    stop = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: threading.Thread(target=stop.set).start())
    try:
        role(start, lambda: parent.send(None), stop)
    except QcnodeError as error:
        parent.send(str(error))
        if start.after_crash:  # the parent listens only at the first start
            logging.getLogger(__name__).error("%s", error)
    except Exception:
        logging.getLogger(__name__).exception("the %s has failed", role.__name__)
        os._exit(1)
    os._exit(0)  # libraries leave threads behind that would keep a stopped process alive
