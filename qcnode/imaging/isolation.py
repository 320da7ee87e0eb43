"""Running native code where its crash harms nothing else."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from typing import TypeVar

from qcnode.domain.errors import UnreadableError

T = TypeVar("T")


def bind_to_parent() -> None:
    """Leave Ctrl-C to the parent process, and do not outlive it even if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent = multiprocessing.parent_process()
    assert parent is not None

    def follow() -> None:
        parent.join()
        os._exit(1)

    threading.Thread(target=follow, name="parent-watch", daemon=True).start()


class Sandbox:
    """One helper process, started when it is first needed and again after it has died."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._pool: ProcessPoolExecutor | None = None

    def run(self, function: Callable[..., T], *arguments: object) -> T:
        with self._lock:
            try:
                return self._attempt(function, arguments)
            except BrokenExecutor:
                pass  # it may have been killed for no fault of this input
            try:
                return self._attempt(function, arguments)
            except BrokenExecutor:
                raise UnreadableError("its pixel data crashes the decoder") from None

    def _attempt(self, function: Callable[..., T], arguments: tuple[object, ...]) -> T:
        self._pool = self._pool or ProcessPoolExecutor(
            1, multiprocessing.get_context("spawn"), bind_to_parent
        )
        try:
            return self._pool.submit(function, *arguments).result()
        except BrokenExecutor:
            self._pool = None
            raise
