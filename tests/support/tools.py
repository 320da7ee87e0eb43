"""Outside programs and data. A test skips without them, except in CI, where it fails."""

import importlib.util
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
QCNODE = [sys.executable, "-m", "qcnode"]


def unavailable(why):
    if os.environ.get("QCNODE_SKIP_NOTHING"):
        pytest.fail(why)
    pytest.skip(why, allow_module_level=True)


def tool(name):
    """pynetdicom installs programs of DCMTK's names, so the environment's own are passed over."""
    folders = [*os.get_exec_path(), "/usr/sbin"]
    outside = [one for one in folders if not Path(one).is_relative_to(sys.prefix)]
    found = shutil.which(name, path=os.pathsep.join(["/usr/bin", *outside]))
    return found or unavailable(f"{name} is not installed")


def run(*command, **options):
    arguments = [str(part) for part in command]
    options = {"timeout": 600} | options
    return subprocess.run(arguments, capture_output=True, text=True, errors="replace", **options)


def eventually(condition, seconds=120):
    """For what another process does. Returns the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.1)
    return value


def needs_torch():
    """At the top of a module."""
    if not importlib.util.find_spec("torch"):
        unavailable("the train extra is not installed")
