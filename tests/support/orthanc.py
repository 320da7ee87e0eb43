"""A real Orthanc. Its DICOM port binds every address, so it gets a network of its own."""

import json
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import pydicom

from qcnode.settings.peers import Destination
from tests.support.tools import eventually, run, tool, unavailable


@contextmanager
def started(*command, **options):
    with subprocess.Popen([str(part) for part in command], **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def private_network():
    """Gives the words that, put before a command, run it in there."""
    unshare = [tool("unshare"), "--map-root-user", "--net"]
    if run(*unshare, "true").returncode:
        unavailable("network namespaces are not allowed here")
    script = f"{tool('ip')} link set lo up && echo up && exec cat"
    with started(
        *unshare, "sh", "-c", script, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as holder:
        assert holder.stdout.readline() == b"up\n"
        yield [
            tool("nsenter"),
            f"--target={holder.pid}",
            "--user",
            "--net",
            "--preserve-credentials",
        ]


class Orthanc:
    destination = Destination(ae_title="ORTHANC", port=4242)

    def __init__(self, folder, inside, **settings):
        folder.mkdir(parents=True)
        self._folder, self._inside, self._running = folder, inside, ExitStack()
        places = {
            "StorageDirectory": str(folder / "files"),
            "IndexDirectory": str(folder / "index"),
        }
        (folder / "orthanc.json").write_text(json.dumps(places | settings))

    def __enter__(self):
        log = self._folder / "log"
        command = [*self._inside, tool("Orthanc"), self._folder / "orthanc.json"]
        self._running.enter_context(
            started(*command, stderr=self._running.enter_context(log.open("w")))
        )
        eventually(lambda: "Orthanc has started" in log.read_text())
        return self

    def __exit__(self, *_):
        self._running.close()

    def get(self, path):
        script = "import sys, http.client as h; c = h.HTTPConnection('127.0.0.1', 8042); c.request('GET', sys.argv[1]); print(c.getresponse().read().decode())"  # noqa: E501
        return json.loads(run(*self._inside, sys.executable, "-c", script, path).stdout)

    def objects(self):
        return [
            pydicom.dcmread(path) for path in (self._folder / "files").rglob("*") if path.is_file()
        ]
