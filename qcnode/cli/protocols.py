"""`qcnode protocol`."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from qcnode.cli.options import Config, Json, node_context

if TYPE_CHECKING:
    from sqlalchemy.orm import Session

SeriesUid = Annotated[str, typer.Argument(help="Its Series Instance UID.")]

protocol = typer.Typer(
    help="Choose the series that others of its protocol must match.", no_args_is_help=True
)


@protocol.command("list")
def list_protocols(config: Config = None, as_json: Json = False) -> None:
    """Show the protocols that each scanner has sent, and their references."""
    from qcnode.cli.printing import out, plain
    from qcnode.store import protocols

    with _session(config) as session:
        found = protocols.list_protocols(session)
    if as_json:
        typer.echo(json.dumps([asdict(one) for one in found], indent=2))
        return
    for one in found:  # not a table, which would fold the UIDs that are there to be copied
        out.print(plain(f"{one.scanner}: {one.protocol}, {one.series} series", "bold"))
        out.print(plain(f"  latest     {one.latest_series_uid}"), soft_wrap=True)
        out.print(plain(f"  reference  {one.reference_series_uid or 'none'}"), soft_wrap=True)


@protocol.command("set")
def set_reference(series: SeriesUid, config: Config = None) -> None:
    """Make a received series the reference for its scanner and protocol."""
    from qcnode.cli.printing import out, plain
    from qcnode.store import protocols

    with _session(config) as session:
        row = protocols.make_reference(session, series)
    out.print(plain(f"From now on, {row.protocol} on {row.scanner} is held against this series."))


@protocol.command("unset")
def unset_reference(series: SeriesUid, config: Config = None) -> None:
    """Stop holding a protocol against its reference."""
    from qcnode.cli.printing import out, plain
    from qcnode.store import protocols

    with _session(config) as session:
        row = protocols.remove_reference(session, series)
    out.print(plain(f"{row.protocol} on {row.scanner} has no reference now."))


@contextmanager
def _session(config: Path | None) -> Iterator["Session"]:
    with node_context(config) as context, context.database.write() as session:
        yield session
