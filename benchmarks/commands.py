"""What users wait for: commands, the start, and a report's way to the archive."""

import re
import time
from pathlib import Path

from benchmarks.timing import REPEATS, seconds, spread
from qcnode.app.archive import Archive
from qcnode.simulation.dicom import write_study
from qcnode.simulation.samples import dixon, head, made_up
from qcnode.simulation.scanner import Protocol
from tests.support.images import read_series, write_head
from tests.support.node import Node
from tests.support.tools import QCNODE, eventually, run, tool

QUIET_S = 2


def run_all(folder):
    stacks = dixon(Protocol(pixel_mm=2.23, slice_mm=4.5, station_mm=230))[0]
    body = write_study(stacks, made_up("body"), folder / "body")
    write_head(folder / "small", head(slices=tuple(range(30))))
    write_head(folder / "large", head(slices=tuple(range(1000))))
    print("Seconds")
    for name, command in {
        "qcnode --help": [*QCNODE, "--help"],
        "check, one series of 30 images": [*QCNODE, "check", folder / "small"],
        "check, one series of 1,000 images": [*QCNODE, "check", folder / "large"],
        f"check, neck to knee, {len(stacks)} series of {len(body)} images": [
            *QCNODE,
            "check",
            folder / "body",
        ],
        "dcm2niix, 1,000 files": [tool("dcm2niix"), "-w", "1", "-o", folder, folder / "large"],
    }.items():
        print(f"  {name}: {spread([seconds(run, *command) for _ in range(REPEATS)])}")
    reading = [seconds(read_series, folder / "large") for _ in range(REPEATS)]
    print(f"  qcnode, headers of 1,000 files: {spread(reading)}")
    volume = read_series(folder / "large")[0].stacks[0].volumes[0]
    loading = [seconds(volume.load) for _ in range(REPEATS)]
    print(f"  qcnode, their pixels as a volume: {spread(loading, 3)}")
    _serving(folder, stacks)


def _serving(folder, stacks):
    starts, series, studies = [], [], []
    for repeat in range(REPEATS):
        small = write_head(folder / "small", head(slices=tuple(range(30))), f"small {repeat}")
        body = write_study(stacks, made_up(f"body {repeat}"), folder / "body")
        with Archive() as archive:
            node = Node(
                folder / f"node {repeat}",
                archive.destination,
                quiet_seconds=QUIET_S,
                study_seconds=10,
            )
            began = time.perf_counter()
            with node:
                starts.append(time.perf_counter() - began)
                idle_mb = _memory_mb(node, "VmRSS")
                series.append(_to_archive(node, archive, small) - QUIET_S)
                studies.append(_to_archive(node, archive, body) - 10)
                peak_mb = _memory_mb(node, "VmHWM")
    print(f"  start of serve: {spread(starts)}")
    print(f"  series complete to SR in the archive: {spread(series)}")
    print(f"  study complete to SR in the archive: {spread(studies)}")
    print(f"Memory of the whole node: {idle_mb:.0f} MB idle, {peak_mb:.0f} MB at most")


def _to_archive(node, archive, paths):
    assert run(tool("storescu"), node.peer.host, node.peer.port, *paths).returncode == 0
    before = len(archive.objects)
    return seconds(eventually, lambda: len(archive.objects) > before)


def _memory_mb(node, field):
    texts = [
        Path(f"/proc/{pid}/status").read_text() for pid in (node.process.pid, *node.children())
    ]
    return sum(int(re.search(rf"{field}:\s+(\d+)", text)[1]) for text in texts) / 1024
