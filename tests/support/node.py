"""`qcnode serve` as a user runs it."""

import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

from qcnode.app.archive import free_port
from qcnode.domain.vocabulary import Verdict
from qcnode.network.sender import Parcel, send
from qcnode.settings import load_settings
from qcnode.settings.peers import Destination
from qcnode.store.status import read_status
from tests.support.tools import QCNODE, eventually, run


class Node:
    def __init__(
        self,
        folder,
        destination=None,
        *,
        prefix=(),
        quiet_seconds=1,
        study_seconds=4,
        command=QCNODE,
        settings="",
        verb="serve",
    ):
        folder.mkdir(parents=True, exist_ok=True)
        self.peer = Destination(ae_title="QCNODE", port=free_port())
        self.config, self.log, self.data = folder / "config.toml", folder / "log", folder / "data"
        self.web_port, self._prefix = free_port(), prefix
        self._ready = "kept in" if verb == "serve" else "working as"
        self._command = [*prefix, *command, verb, "--config", self.config]
        text = f"""
            dicom.port = {self.peer.port}
            series.quiet_seconds = {quiet_seconds}
            series.gap_seconds = {quiet_seconds + 1}
            study.quiet_seconds = {study_seconds}
            web.port = {self.web_port}
            {settings}
        """
        if destination:
            text += f'[[destinations]]\nae_title="{destination.ae_title}"\nport={destination.port}'
        self.config.write_text(text)

    def __enter__(self):
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                self._command, stderr=log, start_new_session=True, cwd=self.config.parent
            )
        eventually(lambda: self._ready in self.log.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None, self.log.read_text()
        return self

    def __exit__(self, *_):
        self.kill()

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def children(self):
        """The worker, the web server and the listener, oldest first."""
        pid = self.process.pid
        pids = map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())
        return [one for one in pids if b"spawn_main" in Path(f"/proc/{one}/cmdline").read_bytes()]

    def send(self, paths):
        receipts = list(send("SCANNER", self.peer, [Parcel.of_file(path) for path in paths]))
        assert all(receipt.stored for receipt in receipts)

    def qcnode(self, *arguments, **options):
        return run(*self._prefix, *QCNODE, *arguments, "--config", self.config, **options)

    def status(self):
        return read_status(load_settings(self.config))

    def settle(self, seconds=120):
        def settled():
            status = self.status()
            done = status.series and set(status.series) <= set(Verdict) and not status.unindexed
            return done and not any(queue.waiting for queue in status.deliveries) and status

        return eventually(settled, seconds)
