"""qcnode and its peers in turn, in one run: python -m benchmarks [NAME...]

It needs DCMTK, Orthanc, dcm2niix and PostgreSQL, and an idle machine. The long ones run by name.
"""

import importlib
import os
import sys
import tempfile
from pathlib import Path

USUAL = ("receiving", "loading", "body", "serving", "commands", "web", "audit")
LONG = ("workers", "memory", "drift")

if __name__ == "__main__":
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the command line does
    for name in sys.argv[1:] or USUAL:
        if name not in USUAL + LONG:
            sys.exit(f"there are only {', '.join(USUAL + LONG)}")
        with tempfile.TemporaryDirectory() as scratch:
            print(f"\n{name}", flush=True)
            importlib.import_module(f"benchmarks.{name}").run_all(Path(scratch))
