"""The supervisor: starts the worker and the listener, and starts again whichever dies."""

import fcntl
import logging
import multiprocessing
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from multiprocessing.connection import wait
from pathlib import Path

from qcnode.app import processes
from qcnode.domain.errors import QcnodeError
from qcnode.settings import Settings
from qcnode.store.files import make_folder

log = logging.getLogger(__name__)

_GRACE_S = 8
_RESTART_PAUSE_S = 1


class _Child:
    def __init__(self, role: processes.Role, settings: Settings) -> None:
        self.name = role.__name__
        self._role, self._settings = role, settings

    def start(self, *, after_crash: bool = False) -> None:
        spawn = multiprocessing.get_context("spawn")
        self._news, theirs = spawn.Pipe(duplex=False)
        arguments = (self._role, self._settings, after_crash, log.getEffectiveLevel(), theirs)
        self.process = spawn.Process(target=processes.main, args=arguments, name=self.name)
        with theirs:
            self.process.start()

    def await_ready(self) -> None:
        try:
            problem = self._news.recv()
        except EOFError:
            problem = f"the {self.name} failed to start"
        if problem:
            raise QcnodeError(problem)

    def stop(self) -> None:
        self.process.terminate()
        self.process.join(_GRACE_S)
        self.process.kill()
        self.process.join()
        self._news.close()


def serve(settings: Settings, stop: threading.Event, ready: threading.Event | None = None) -> None:
    """Until `stop` is set."""
    os.umask(0o077)
    children = [_Child(processes.worker, settings), _Child(processes.listener, settings)]
    with _claim(settings.data_dir), ExitStack() as running:
        for child in children:  # the port opens last, so that C-ECHO means "ready"
            child.start()
            running.callback(child.stop)
            child.await_ready()
        _announce(settings)
        if ready:
            ready.set()
        while not stop.is_set():
            wait([child.process.sentinel for child in children], timeout=0.1)
            for child in children:
                if not child.process.is_alive() and not stop.wait(_RESTART_PAUSE_S):
                    log.error(
                        "the %s has died (exit code %s): starting another",
                        child.name,
                        child.process.exitcode,
                    )
                    child.stop()
                    child.start(after_crash=True)
    log.info("stopped")


@contextmanager
def _claim(data_dir: Path) -> Iterator[None]:
    try:
        make_folder(data_dir)
        lock = (data_dir / "node.lock").open("w")
    except OSError as error:
        raise QcnodeError(f"cannot use {data_dir} (data_dir): {error.strerror}") from None
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise QcnodeError(f"another node is running on {data_dir}") from None
        yield


def _announce(settings: Settings) -> None:
    dicom, results = settings.dicom, settings.results_dir
    log.info("listening as %s on %s:%d", dicom.ae_title, dicom.host, dicom.port)
    if settings.reports.shadow:
        log.info("shadow mode: nothing is sent, and results are kept in %s", results)
    elif settings.destinations:
        log.info(
            "results go to %s, and are kept in %s",
            ", ".join(map(str, settings.destinations)),
            results,
        )
    else:
        log.info("no destination is set, so results are only kept in %s", results)
