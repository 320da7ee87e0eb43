"""Durable receiving from storescu, with the whole node running, against a tuned Orthanc."""

import os
import statistics
from concurrent.futures import ThreadPoolExecutor

from benchmarks.timing import REPEATS, seconds, spread
from qcnode.simulation.samples import head
from tests.support.images import write_head
from tests.support.node import Node
from tests.support.orthanc import Orthanc, private_network
from tests.support.tools import run, tool

# Images, associations at a time, whether the sender turns Nagle off, and images per association.
CASES = {
    "one association": (1000, 1, True, 1000),
    "four associations": (1000, 4, True, 250),
    "sender leaves Nagle on": (100, 1, False, 100),
    "one association per image": (50, 1, True, 1),
}


def run_all(folder):
    print("Images of 132 KB stored per second")
    tuned = {"MaximumPduLength": 131072, "StoreMD5ForAttachments": False, "SyncStorageArea": True}
    with private_network() as inside:
        nodelay = [*inside, "env", "TCP_NODELAY=1"]
        with (
            Orthanc(folder / "orthanc", nodelay, **tuned) as orthanc,
            Node(folder / "node", prefix=inside, quiet_seconds=5) as node,
        ):
            for name, (count, parallel, nagle_off, each) in CASES.items():
                rates = {"qcnode": [], "Orthanc": []}
                for repeat in range(REPEATS):
                    paths = write_head(
                        folder / "images", head(slices=tuple(range(count))), f"{name} {repeat}"
                    )
                    batches = [paths[start : start + each] for start in range(0, count, each)]
                    os.sync()
                    for peer, address in (("Orthanc", orthanc.destination), ("qcnode", node.peer)):
                        took = seconds(
                            _send, nodelay if nagle_off else inside, address, batches, parallel
                        )
                        rates[peer].append(count / took)
                    node.settle()
                ratio = statistics.median(rates["qcnode"]) / statistics.median(rates["Orthanc"])
                each_peer = ", ".join(f"{peer} {spread(one, 0)}" for peer, one in rates.items())
                print(f"  {name}: {each_peer}, {ratio:.1f}x")


def _send(prefix, peer, batches, parallel):
    def store(paths):
        done = run(*prefix, tool("storescu"), "--required", peer.host, peer.port, *paths)
        assert done.returncode == 0, done.stderr

    with ThreadPoolExecutor(parallel) as pool:
        list(pool.map(store, batches))
