"""What each child process runs. Each imports only what it needs, so the listener stays small."""

import logging
import os
import signal
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection

from qcnode.domain.errors import QcnodeError
from qcnode.domain.logs import start_logging
from qcnode.imaging.isolation import bind_to_parent
from qcnode.settings import Settings

Role = Callable[[Settings, bool, Callable[[], None], threading.Event], None]
"""Is told whether it follows a crash, says when it is ready, and returns when told to stop."""


def listener(
    settings: Settings, _after_crash: bool, ready: Callable[[], None], stop: threading.Event
) -> None:
    from qcnode.network.listener import Listener
    from qcnode.store.spool import Spool

    running = Listener(settings.dicom, Spool(settings.data_dir))
    ready()
    stop.wait()
    running.close()


def worker(
    settings: Settings, after_crash: bool, ready: Callable[[], None], stop: threading.Event
) -> None:
    os.nice(5)  # a waiting scanner matters more than a waiting report; before any thread starts

    from qcnode.analyses import prepare
    from qcnode.pipeline.context import Context
    from qcnode.pipeline.workflows import Worker

    context = Context.open(settings)
    prepare(context.site)
    running = Worker(context, after_crash=after_crash)
    ready()
    running.run(stop)


def main(
    role: Role, settings: Settings, after_crash: bool, log_level: int, parent: Connection
) -> None:
    """Sends the parent None when it is ready, or else the reason why it cannot start."""
    bind_to_parent()
    start_logging(log_level)
    stop = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: threading.Thread(target=stop.set).start())
    try:
        role(settings, after_crash, lambda: parent.send(None), stop)
    except QcnodeError as error:
        parent.send(str(error))
        if after_crash:  # the parent listens only at the first start
            logging.getLogger(__name__).error("%s", error)
    except Exception:
        logging.getLogger(__name__).exception("the %s has failed", role.__name__)
        os._exit(1)
    os._exit(0)  # libraries leave threads behind that would keep a stopped process alive
