"""Argument parsing and printing. A command imports what it needs only when it runs."""

import os
import sys
from typing import Annotated

import typer

from qcnode import __version__
from qcnode.cli import (
    check,
    demo,
    evaluation,
    maintenance,
    measuring,
    models,
    network,
    node,
    protocols,
    training,
    users,
)
from qcnode.domain.errors import QcnodeError

COULD_NOT_RUN = 2

app = typer.Typer(
    help="A quality-control node for MRI. A research tool, not a medical device.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    *(node.serve, check.check, node.status, network.echo, network.send, demo.demo),
    *(node.worker, maintenance.doctor, maintenance.audit, maintenance.backfill),
    *(maintenance.reprocess, maintenance.backup, maintenance.restore),
    *(measuring.renal, measuring.recon, measuring.predict),
):
    app.command()(command)
app.add_typer(protocols.protocol, name="protocol")
app.add_typer(models.model, name="model")
app.add_typer(users.user, name="user")
app.add_typer(training.train, name="train")
app.add_typer(training.calibrate, name="calibrate")
app.add_typer(evaluation.evaluate, name="evaluate")


def _version(asked: bool) -> None:
    if asked:
        typer.echo(f"qcnode {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    # Our matrix products are small, and BLAS's spinning threads would starve ONNX Runtime's.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def main() -> None:
    try:
        app()
    except (QcnodeError, OSError) as error:
        typer.echo(f"qcnode: {error}", err=True)
        sys.exit(COULD_NOT_RUN)
    except Exception:  # noqa: BLE001 (Python's own exit code, 1, would mean "flagged")
        sys.excepthook(*sys.exc_info())
        sys.exit(COULD_NOT_RUN)
