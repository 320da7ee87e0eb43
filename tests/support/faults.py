"""Sends studies to a node while things break, and then checks that nothing was lost.

    python -m tests.support.faults FAULTS [SEED]

It runs in a mount namespace of its own, where the data folder is a small disk that can be filled.
"""

import os
import random
import signal
import socket
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import ExitStack, closing, suppress
from itertools import count
from pathlib import Path

import pydicom
from sqlalchemy import select

from qcnode.app.archive import Archive
from qcnode.domain.errors import PeerError
from qcnode.network.sender import Parcel, send
from qcnode.pipeline.context import Context
from qcnode.settings import load_settings
from qcnode.simulation.samples import T1_BRAIN, T2_BRAIN, head
from qcnode.store.tables import InstanceRow
from tests.support.images import evidence, superseded, uids, write_head
from tests.support.node import Node
from tests.support.postgres import Postgres
from tests.support.tools import ROOT, run, tool, unavailable


class Cable:
    """A TCP relay on loopback that can be cut, and left unplugged."""

    def __init__(self, to_port):
        self._server = socket.create_server(("127.0.0.1", 0))
        self.port, self.plugged, self._to, self._open = (
            self._server.getsockname()[1],
            True,
            to_port,
            set(),
        )
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        for one in list(self._open):
            with suppress(OSError):
                one.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        while True:
            threading.Thread(
                target=self._relay, args=[self._server.accept()[0]], daemon=True
            ).start()

    def _relay(self, near):
        with suppress(OSError), near, socket.create_connection(("127.0.0.1", self._to)) as far:
            if self.plugged:
                self._open |= {near, far}
                back = threading.Thread(target=self._pump, args=[far, near], daemon=True)
                back.start()
                self._pump(near, far)
                back.join()
                self._open -= {near, far}

    @staticmethod
    def _pump(source, target):
        with suppress(OSError):
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 16):
                target.sendall(data)
        with suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)


class Scanner(threading.Thread):
    """Sends each image until it is acknowledged."""

    def __init__(self, folder, peer):
        super().__init__(daemon=True)
        self._folder, self._peer, self.series, self.enough = folder, peer, [], threading.Event()
        self.refusals = Counter()

    def run(self):
        for number in count():
            stack = head(T2_BRAIN if number % 5 == 0 else T1_BRAIN, tuple(range(4)))
            self.series.append(paths := write_head(self._folder / str(number), stack, str(number)))
            waiting = [Parcel.of_file(path) for path in paths]
            while waiting:
                with suppress(PeerError):
                    for receipt, parcel in zip(
                        send("MR1", self._peer, [*waiting]), [*waiting], strict=True
                    ):
                        self.refusals[receipt.problem] += 1
                        if receipt.stored:
                            waiting.remove(parcel)
                time.sleep(0.3)
            if self.enough.wait(0.3):
                return


def main(faults, seed, database_port, database):
    rng, folder = random.Random(seed), Path(tempfile.mkdtemp())
    (disk := folder / "disk").mkdir()
    assert (
        run(
            tool("mount"), "-t", "tmpfs", "-o", f"size={150 + 5 * faults}m", "tmpfs", disk
        ).returncode
        == 0
    )
    with ExitStack() as running:
        archive = running.enter_context(Archive())
        cables = {"database": Cable(database_port), "archive": Cable(archive.destination.port)}
        settings = f"""
            data_dir = "{disk}/data"
            web.enabled = false
            storage = {{ refuse_below_gb = 0, free_below_gb = 0 }}
            database.url = "postgresql://qcnode@127.0.0.1:{cables["database"].port}/{database}"
        """
        node = Node(
            folder,
            archive.destination.model_copy(update={"port": cables["archive"].port}),
            settings=settings,
        )
        running.enter_context(node)
        cables["scanner"] = Cable(node.peer.port)
        scanner = Scanner(
            folder / "sent", node.peer.model_copy(update={"port": cables["scanner"].port})
        )
        scanner.start()
        kinds = ["kill the listener", "kill the worker", "kill the node", "fill the disk"]
        kinds += [f"{how} the {name}" for how in ("cut", "unplug") for name in cables]
        done = []
        while len(done) < faults:
            done += rng.sample(kinds, len(kinds))[: faults - len(done)]
        for kind in done:
            time.sleep(rng.uniform(0.3, 2))
            _break(kind, node, cables, disk, rng.uniform(0.5, 2))
        scanner.enough.set()
        scanner.join()
        status = node.settle(600)
        _verify(node, scanner.series, archive.objects)
        full = sum(
            times for problem, times in scanner.refusals.items() if "A700" in (problem or "")
        )
        print(f"{faults} faults, {full} answers of A700: {status.instances} images intact")
        print(f"{sum(status.series.values())} series with one current report each")
        node.kill()
        os._exit(0)


def _break(kind, node, cables, disk, seconds):
    how, _, what = kind.split()
    if what == "node":
        node.kill()
        node.__enter__()
    elif how == "kill":
        with suppress(OSError, StopIteration):  # it may be down already
            listening = {
                f"socket:[{line.split()[9]}]"
                for line in Path("/proc/net/tcp").read_text().splitlines()
                if f":{node.peer.port:04X} 00000000:0000" in line
            }
            listens = {
                pid: any(
                    os.readlink(fd) in listening
                    for fd in Path(f"/proc/{pid}/fd").iterdir()
                    if fd.exists()
                )
                for pid in node.children()
            }
            victim = next(pid for pid in listens if listens[pid] == (what == "listener"))
            os.kill(victim, signal.SIGKILL)
    elif how == "fill":
        with suppress(OSError), (disk / "ballast").open("wb", buffering=0) as file:
            while True:
                file.write(bytes(1 << 20))
        time.sleep(seconds)
        (disk / "ballast").unlink()
    else:
        cables[what].plugged = how == "cut"
        cables[what].cut()
        time.sleep(seconds * (how == "unplug"))
        cables[what].plugged = True


def _verify(node, series, objects):
    def data_set(content):
        return content[144 + int.from_bytes(content[140:144], "little") :]

    held = {}
    with (
        closing(Context.open(load_settings(node.config))) as context,
        context.database.read() as session,
    ):
        for row in session.scalars(select(InstanceRow)):
            with context.location(row).open() as stream:
                held[row.uid] = hash(data_set(stream.read()))
    reports = {}
    for one in objects:
        assert reports.setdefault(one.SOPInstanceUID, one) == one, "two objects under one UID"
    reports = [one for one in reports.values() if one.Modality == "SR"]
    replaced = set().union(*map(superseded, reports))
    current = [evidence(one) for one in reports if one.SOPInstanceUID not in replaced]
    for paths in series:
        for path in paths:
            assert held[pydicom.dcmread(path).SOPInstanceUID] == hash(data_set(path.read_bytes()))
        images = uids(paths)
        assert [one for one in current if one & images] == [images], paths[0]


def run_faults(postgres, faults, seed=0):
    unshare = [tool("unshare"), "--map-root-user", "--mount"]
    if run(*unshare, "true").returncode:
        unavailable("mount namespaces are not allowed here")
    database = postgres.new_database().rpartition("/")[2]
    command = [sys.executable, "-m", "tests.support.faults", faults, seed, postgres.port, database]
    return run(*unshare, *command, cwd=ROOT, timeout=600 + 10 * faults)


if __name__ == "__main__":
    if len(sys.argv) == 5:
        main(*map(int, sys.argv[1:4]), sys.argv[4])
    with Postgres() as server:
        outcome = run_faults(server, *map(int, sys.argv[1:]))
    print(outcome.stdout, outcome.stderr)
    sys.exit(outcome.returncode)
