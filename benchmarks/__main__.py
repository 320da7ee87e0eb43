"""qcnode and its peers in turn, in one run. It needs DCMTK, Orthanc and dcm2niix."""

import tempfile
from pathlib import Path

from benchmarks import commands, receiving

with tempfile.TemporaryDirectory() as scratch:
    receiving.run_all(Path(scratch) / "receiving")
    commands.run_all(Path(scratch) / "commands")
