"""`qcnode echo` and `qcnode send`."""

import re
from typing import TYPE_CHECKING, Annotated

import typer

from qcnode.cli.options import Config, Paths
from qcnode.domain.errors import PeerError, QcnodeError

if TYPE_CHECKING:
    from qcnode.settings import Settings
    from qcnode.settings.peers import Peer

_PEER = 'a destination\'s name, "node" for this node, or AE@HOST:PORT'


def echo(
    peer: Annotated[
        str | None, typer.Argument(help=f"Whom to ask: {_PEER}. [default: all]")
    ] = None,
    config: Config = None,
) -> None:
    """Test this node and its destinations with C-ECHO. Exit code 1 if one does not answer."""
    from qcnode.network import sender
    from qcnode.settings import load_settings

    settings = load_settings(config)
    failed = False
    for name in [peer] if peer else ["node", *(one.name for one in settings.destinations)]:
        called = _find_peer(name, settings)
        try:
            sender.echo(settings.dicom.ae_title, called)
            typer.echo(f"{name}: {called} answers")
        except PeerError as error:
            typer.echo(f"{name}: {error}")
            failed = True
    raise typer.Exit(int(failed))


def send(
    paths: Paths,
    to: Annotated[str, typer.Option(metavar="PEER", help=f"Where to: {_PEER}.")] = "node",
    config: Config = None,
) -> None:
    """Send DICOM files by C-STORE, as they are. Exit code 1 if one was not stored."""
    from qcnode.cli import printing
    from qcnode.domain.logs import start_logging
    from qcnode.imaging.files import find_files
    from qcnode.network import sender
    from qcnode.settings import load_settings

    start_logging()
    settings = load_settings(config)
    peer, files = _find_peer(to, settings), find_files(paths)
    parcels = [parcel for path in files if (parcel := sender.Parcel.of_file(path))]
    if not parcels:
        raise QcnodeError("found no DICOM object")
    with printing.progress_bars() as bars:
        sending = sender.send(settings.dicom.ae_title, peer, parcels)
        receipts = list(bars.track(sending, total=len(parcels), description="Sending"))
    troubled = [
        (parcel.path, one.problem)
        for parcel, one in zip(parcels, receipts, strict=True)
        if one.problem
    ]
    printing.print_table(["File", "Problem"], troubled)
    stored, others = sum(one.stored for one in receipts), len(files) - len(parcels)
    left_out = f" Left out {others} that are no DICOM objects." if others else ""
    typer.echo(f"{peer} stored {stored} of {len(parcels)} files.{left_out}")
    raise typer.Exit(int(stored < len(parcels)))


def _find_peer(name: str, settings: "Settings") -> "Peer":
    from qcnode.settings.peers import Peer

    for peer in (*settings.destinations, *settings.archives):
        if peer.name == name:
            return peer
    if name == "node":
        return settings.dicom.as_peer()
    try:
        if parts := re.fullmatch(r"(.+)@\[?(.+?)\]?:(\d+)", name):
            return Peer(ae_title=parts[1], host=parts[2], port=int(parts[3]))
    except ValueError:
        pass
    raise QcnodeError(f'"{name}" is not {_PEER}')
