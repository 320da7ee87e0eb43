"""`qcnode serve`, `qcnode worker` and `qcnode status`."""

import json
import signal
import threading
from dataclasses import asdict
from datetime import datetime
from pathlib import Path

import typer

from qcnode.cli.options import Config, Json


def serve(config: Config = None) -> None:
    """Run the node until SIGTERM or Ctrl-C."""
    _run(config, worker_only=False)


def worker(config: Config = None) -> None:
    """Run one more worker, for a node on PostgreSQL whose data folder it shares."""
    _run(config, worker_only=True)


def _run(config: Path | None, *, worker_only: bool) -> None:
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        # From a thread, since the handler may interrupt code that holds the event's lock.
        signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())

    from qcnode.app import node
    from qcnode.domain.logs import start_logging
    from qcnode.settings import load_settings

    start_logging()
    node.serve(load_settings(config), stop, worker_only=worker_only)


def status(config: Config = None, as_json: Json = False) -> None:
    """Show what the node holds and what waits to be delivered."""
    from qcnode.cli.printing import out, print_table
    from qcnode.settings import load_settings
    from qcnode.store.status import read_status

    settings = load_settings(config)
    held = read_status(settings)
    if as_json:
        typer.echo(json.dumps(asdict(held) | {"results_dir": str(settings.results_dir)}, indent=2))
        return
    out.print(
        f"{held.instances} instances, {sum(held.series.values())} series, {held.reports} reports"
    )
    free = "" if held.free_bytes is None else f" ({held.free_bytes / 1e9:.0f} GB free)"
    out.print(f"Results are kept in {settings.results_dir}{free}", soft_wrap=True)
    out.print("Shadow mode is on: nothing is sent.\n" if settings.reports.shadow else "")
    print_table(
        ["State", "Series"],
        ((state.replace("_", " "), count) for state, count in held.series.items()),
    )
    print_table(
        ["Caller", "Last image"],
        (
            (caller, f"{datetime.fromtimestamp(at):%Y-%m-%d %H:%M:%S}")
            for caller, at in held.last_image_at.items()
        ),
    )
    known = {one.name for one in settings.destinations}
    print_table(
        ["Destination", "Delivered", "Waiting", "Not committed", "Problem"],
        (
            (
                one.destination,
                one.delivered,
                one.waiting,
                one.uncommitted,
                (one.problem or "") if one.destination in known else "no longer in the settings",
            )
            for one in held.deliveries
        ),
    )
    print_table(
        ["Latest series not analysed", "State", "Reason"],
        (tuple(asdict(one).values()) for one in held.not_analysed),
    )
    print_table(
        ["Objects to remove from the archive: wrong patient", "Study"],
        (("\n".join(one.sop_instance_uids), one.study_instance_uid) for one in held.misfiled),
    )
