"""Each gives the errors that it finds in a file. Two of the three exit 0 whatever they find."""

import os
import re

from tests.support.tools import run, tool

_NO_XPATH_LIMITS = " ".join(
    f"-Djdk.xml.xpath{name}Limit=0" for name in ("ExprOp", "ExprGrp", "TotalOp")
)


def dciodvfy(path):
    done = run(tool("dciodvfy"), "-new", path)
    errors = [line for line in done.stderr.splitlines() if line.startswith("Error")]
    return errors or ([done.stderr] if done.returncode else [])


def dsrdump(path):
    done = run(tool("dsrdump"), path)
    assert done.stdout or done.stderr
    # It says the one of any UTF-8 file, and the other of any Key Object Selection.
    return [
        line
        for line in done.stderr.splitlines()
        if not re.search("VR checker does not support|not yet supported", line)
    ]


def pixelmed(path):
    done = run(
        tool("DicomSRValidator"), path, env=os.environ | {"JAVA_TOOL_OPTIONS": _NO_XPATH_LIMITS}
    )
    assert "IOD validation complete" in done.stdout, done.stdout + done.stderr
    return [line for line in done.stdout.splitlines() if line.startswith("Error")]
