"""One worker against two on PostgreSQL, and what a series and a backfilled study cost."""

import os
import time
from contextlib import ExitStack
from pathlib import Path

from benchmarks import inputs
from benchmarks.timing import seconds
from tests.support.node import Node
from tests.support.orthanc import Orthanc, private_network
from tests.support.postgres import Postgres

SERIES = 150


def run_all(folder):
    paths = [
        path
        for number in range(SERIES)
        for path in inputs.series(folder / "in" / str(number), 30, str(number))
    ]
    with Postgres() as postgres:
        for count in (1, 2):
            shared = f"""
                data_dir = "{folder}/data{count}"
                database.url = "{postgres.new_database()}"
                web.enabled = false
            """
            with ExitStack() as running:
                nodes = [
                    running.enter_context(
                        Node(folder / f"{count}{verb}", settings=shared, verb=verb)
                    )
                    for verb in ("serve", "worker")[:count]
                ]
                before, began = _cpu_s(nodes), time.perf_counter()
                inputs.store(nodes[0].peer, paths)
                while nodes[0].status().reports < SERIES:
                    time.sleep(0.5)
                rate = SERIES / (time.perf_counter() - began)
                cost = (_cpu_s(nodes) - before) / SERIES
                print(
                    f"  {count} workers: {rate:.1f} series a second, {cost:.2f} CPU s each",
                    flush=True,
                )
    with private_network() as inside:
        for count in (10, 100):
            node = Node(
                folder / f"backfill{count}",
                Orthanc.destination,
                prefix=inside,
                settings="reports.shadow = true",
            )
            known = {"DicomModalities": {"qc": ["QCNODE", "127.0.0.1", node.peer.port]}}
            with (
                Orthanc(
                    folder / f"orthanc{count}", [*inside, "env", "TCP_NODELAY=1"], **known
                ) as orthanc,
                node,
            ):
                inputs.store(
                    orthanc.destination,
                    paths[: 30 * count],
                    prefix=[*inside, "env", "TCP_NODELAY=1"],
                )
                took = seconds(
                    node.qcnode,
                    "backfill",
                    "pacs",
                    "--since",
                    "2026-01-01",
                    "--until",
                    "2026-01-01",
                    "--pause",
                    0,
                )
                assert node.settle().reports == count
                print(
                    f"  backfill of {count} studies of 30 images by C-GET: {took:.1f} s", flush=True
                )


def _cpu_s(nodes):
    fields = [
        Path(f"/proc/{pid}/stat").read_text().split() for node in nodes for pid in node.children()
    ]
    return sum(int(one[13]) + int(one[14]) for one in fields) / os.sysconf("SC_CLK_TCK")
