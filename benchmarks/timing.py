import re
import time
from pathlib import Path
from statistics import median

REPEATS = 3


def seconds(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def spread(values, digits=2):
    low, middle, high = min(values), median(values), max(values)
    return f"{middle:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


def alone(name, work, *arguments, digits=2):
    print(
        f"  {name}: {spread([seconds(work, *arguments) for _ in range(REPEATS)], digits)} s",
        flush=True,
    )


def in_turn(name, ours, peers, digits=2):
    """Each peer's time, and how many times as fast qcnode is."""
    rounds = [[seconds(work) for work in (ours, *peers.values())] for _ in range(REPEATS + 1)][1:]
    own, *theirs = zip(*rounds, strict=True)
    others = [
        f"{peer} {spread(times, digits)} s, {median(times) / median(own):.1f}x"
        for peer, times in zip(peers, theirs, strict=True)
    ]
    print(f"  {name}: qcnode {spread(own, digits)} s; {'; '.join(others)}", flush=True)


def memory_mb(pids, field):
    texts = [Path(f"/proc/{pid}/status").read_text() for pid in pids]
    return sum(int(re.search(rf"{field}:\s+(\d+)", text)[1]) for text in texts) / 1024
