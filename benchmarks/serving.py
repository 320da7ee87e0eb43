"""The node's start, a report's way to the archive, and memory."""

import time

from benchmarks import inputs
from benchmarks.timing import REPEATS, memory_mb, spread
from qcnode.app.archive import Archive
from tests.support.node import Node

QUIET_S, STUDY_S = 1, 12


def run_all(folder):
    stacks, starts, series, studies = inputs.neck_to_knee(), [], [], []
    for repeat in range(REPEATS):
        with Archive() as archive:
            node = Node(
                folder / f"node {repeat}",
                archive.destination,
                quiet_seconds=QUIET_S,
                study_seconds=STUDY_S,
            )
            began = time.perf_counter()
            with node:
                starts.append(time.perf_counter() - began)
                pids = [node.process.pid, *node.children()]
                idle_mb = memory_mb(pids, "VmRSS")
                series.append(
                    _to_archive(node, archive, inputs.series(folder / "small", 30)) - QUIET_S
                )
                studies.append(
                    _to_archive(node, archive, inputs.study(folder / "body", stacks)) - STUDY_S
                )
                if repeat == REPEATS - 1:
                    large = inputs.study(
                        folder / "large", inputs.neck_to_knee(slice_mm=1.3), "large"
                    )
                    inputs.store(node.peer, large)
                    node.settle()
                    peak_mb = memory_mb(pids, "VmHWM")
    print(f"  start of serve: {spread(starts)} s")
    print(f"  series complete to SR in the archive: {spread(series)} s")
    print(f"  neck-to-knee study complete to SR in the archive: {spread(studies)} s")
    print(f"  memory: {idle_mb:.0f} MB idle, {peak_mb:.0f} MB at most on {len(large)} images")


def _to_archive(node, archive, paths):
    inputs.store(node.peer, paths)
    began, before = time.perf_counter(), len(archive.objects)
    while len(archive.objects) == before:
        time.sleep(0.01)
    return time.perf_counter() - began
