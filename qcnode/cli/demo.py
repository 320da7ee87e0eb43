"""`qcnode demo`."""

from pathlib import Path
from typing import Annotated

import typer


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to put what comes back.")] = Path(
        "qcnode-demo"
    ),
) -> None:
    """Start a node and a small archive, send synthetic studies, and show what comes back."""
    import logging

    from qcnode.app.demo import run_demo
    from qcnode.cli.printing import out as console
    from qcnode.domain.logs import start_logging

    start_logging(logging.WARNING)
    for returned in run_demo(out, tell=typer.echo):
        console.print(f"\n{returned.sample.story}", style="bold")
        for line in [*returned.lines, *returned.pictures]:
            console.print(f"  {line}", soft_wrap=True)
    console.print(f"\nThe DICOM reports and their pictures are in {out}.")
