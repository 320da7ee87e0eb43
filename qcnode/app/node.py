"""The supervisor: starts the worker, the web server and the listener, and restarts each."""

import logging
import multiprocessing
import os
import socket
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import count
from multiprocessing.connection import wait

from qcnode.app import processes
from qcnode.domain.errors import QcnodeError
from qcnode.settings import Settings
from qcnode.store.files import locked

log = logging.getLogger(__name__)

_GRACE_S = 8
_RESTART_PAUSE_S = 1


class _Child:
    def __init__(self, role: processes.Role, start: processes.Start) -> None:
        self.name = role.__name__
        self._role, self._start = role, start

    def start(self, *, after_crash: bool = False) -> None:
        spawn = multiprocessing.get_context("spawn")
        self._news, theirs = spawn.Pipe(duplex=False)
        arguments = (self._role, replace(self._start, after_crash=after_crash), theirs)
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


def serve(
    settings: Settings,
    stop: threading.Event,
    ready: threading.Event | None = None,
    *,
    worker_only: bool = False,
) -> None:
    """Until `stop` is set."""
    if worker_only and not settings.database.url:
        raise QcnodeError("a worker of its own needs PostgreSQL: set database.url")
    os.umask(0o077)
    behind = [processes.worker, *[processes.web] * (settings.web.enabled and not worker_only)]
    with _claim(settings) as name, ExitStack() as running:
        start, children = processes.Start(settings, name, log.getEffectiveLevel()), []
        # The port opens last, so that C-ECHO means "ready".
        for roles in (behind, [processes.listener] * (not worker_only)):
            for role in roles:
                children.append(_Child(role, start))
                children[-1].start()
                running.callback(children[-1].stop)
            for child in children[len(children) - len(roles) :]:
                child.await_ready()
        log.info("working as %s", name)
        if not worker_only:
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
def _claim(settings: Settings) -> Iterator[str]:
    """A name that no running worker has, and that a restart gets again."""
    locks, shared = settings.data_dir / "locks", bool(settings.database.url)
    with ExitStack() as held:
        for name in (f"{socket.gethostname()}-{number}" for number in count(1)):
            try:
                held.enter_context(locked(locks / (name if shared else "node"), wait=False))
                break
            except BlockingIOError:
                if not shared:
                    raise QcnodeError(f"another node is running on {settings.data_dir}") from None
            except OSError as error:
                raise QcnodeError(
                    f"cannot use {settings.data_dir} (data_dir): {error.strerror}"
                ) from None
        yield name


def _announce(settings: Settings) -> None:
    dicom, results = settings.dicom, settings.results_dir
    ports = [str(dicom.port)] * (not (dicom.tls and dicom.tls.only)) + (
        [f"{dicom.tls.port} with TLS"] if dicom.tls else []
    )
    log.info("listening as %s on %s:%s", dicom.ae_title, dicom.host, " and ".join(ports))
    if (web := settings.web).enabled:
        log.info(
            "the web page is at http%s://%s:%d", "s" * bool(web.certificate), web.host, web.port
        )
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
