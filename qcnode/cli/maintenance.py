"""`qcnode audit`, `backfill`, `reprocess`, `backup`, `restore` and `doctor`."""

import os
from datetime import date, datetime, timedelta
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from qcnode.cli.options import Config, Out, existing, node_context
from qcnode.domain.errors import QcnodeError


def _day(name: str, help_text: str) -> object:
    return typer.Option(name, formats=["%Y-%m-%d"], metavar="YYYY-MM-DD", help=help_text)


Since = Annotated[datetime | None, _day("--since", "The first day.")]
Until = Annotated[datetime | None, _day("--until", "The last day.")]


class Retrieval(StrEnum):
    GET = "get"
    MOVE = "move"


def audit(
    day: Annotated[datetime | None, _day("--date", "The day. [default: yesterday]")] = None,
    until: Annotated[datetime | None, _day("--until", "Also every day up to this one.")] = None,
    out: Out = Path("audits"),
    config: Config = None,
) -> None:
    """Write a day's audit as HTML, CSV and JSON, whether or not the node runs."""
    from qcnode.audit.content import compile_audit
    from qcnode.audit.documents import write_audit

    with node_context(config, create=True) as context:
        first = (day or datetime.now(context.settings.audit.timezone) - timedelta(1)).date()
        for one in _days(first, until.date() if until else first):
            made = compile_audit(context, one)
            typer.echo(f"{write_audit(made, out, context.settings.web.url)[0]}: {made.headline}")


def backfill(
    archive: Annotated[str, typer.Argument(help="The name of an archive or a destination.")],
    since: Since = None,
    until: Until = None,
    accessions: Annotated[Path | None, existing("A CSV file with a column `accession`.")] = None,
    by: Annotated[Retrieval, typer.Option(help="C-GET, or C-MOVE to the node.")] = Retrieval.GET,
    pause: Annotated[float, typer.Option(min=0, metavar="SECONDS", help="Between studies.")] = 2,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count them.")] = False,
    config: Config = None,
) -> None:
    """Pull past MR studies into the node. Run again, it goes on. Exit code 1 if one failed."""
    from qcnode.cli import printing
    from qcnode.pipeline.backfill import Backfill, by_accession, by_date

    if bool(since) == bool(accessions):
        raise QcnodeError("give either --since or --accessions")
    queries = by_accession(accessions) if accessions else []
    if since:
        queries = by_date(_days(since.date(), until.date() if until else date.today()))
    with node_context(config) as context, printing.progress_bars() as bars:
        peers = {
            one.name: one for one in (*context.settings.destinations, *context.settings.archives)
        }
        if archive not in peers:
            raise QcnodeError(f'the settings have no archive or destination "{archive}"')
        job = Backfill(
            context=context, archive=peers[archive], move=by is Retrieval.MOVE, pause_s=pause
        )
        studies = job.find(bars.track(queries, description="Searching"))
        pulled = list(
            bars.track(job.pull([] if dry_run else studies), len(studies), description="Pulling")
        )
    failed = [pair for pair in pulled if pair[1]]
    printing.print_table(["Study", "Problem"], failed)
    typer.echo(
        f"Pulled {len(pulled) - len(failed)} of {len(studies)} studies that were still to do."
    )
    raise typer.Exit(int(bool(failed)))


def reprocess(
    since: Since = None,
    until: Until = None,
    series: Annotated[str | None, typer.Option(metavar="UID", help="Only this series.")] = None,
    config: Config = None,
) -> None:
    """Analyse again what arrived on these days. A changed result voids the old verdict."""
    from qcnode.audit.days import bounds
    from qcnode.pipeline import schedule
    from qcnode.store.tables import SeriesRow

    if not (since or series):
        raise QcnodeError("give --since or --series")
    with node_context(config) as context:
        zone, arrival = context.settings.audit.timezone, SeriesRow.first_arrival_at
        conditions = [
            *([arrival >= bounds(since.date(), zone)[0]] if since else []),
            *([arrival < bounds(until.date(), zone)[1]] if until else []),
            *([SeriesRow.uid == series] if series else []),
        ]
        count = schedule.reprocess(context, *conditions)
    typer.echo(f"{count} series still have their images, and will be analysed behind live work.")


def backup(
    folder: Annotated[Path, typer.Argument(help="A new folder.")], config: Config = None
) -> None:
    """Copy all that the node holds, while it runs."""
    from qcnode.settings import load_settings
    from qcnode.store.backup import back_up

    os.umask(0o077)
    back_up(load_settings(config), folder)
    typer.echo(f"The backup is in {folder}.")


def restore(
    folder: Annotated[Path, typer.Argument(help="From `backup`.")], config: Config = None
) -> None:
    """Fill an empty data folder and database from a backup."""
    from qcnode.settings import load_settings
    from qcnode.store import backup

    os.umask(0o077)
    backup.restore(load_settings(config), folder)
    typer.echo("Restored. The node can be started.")


def doctor(config: Config = None) -> None:
    """Check settings, disk, database, models, certificates and peers. Exit code 1 if one fails."""
    from qcnode.app.doctor import examine
    from qcnode.cli.printing import out, plain
    from qcnode.settings import load_settings

    failed = False
    for one in examine(load_settings(config)):
        mark = plain("ok    ", "green") if one.sound else plain("FAILS ", "bold red")
        out.print(mark + plain(f"{one.subject}: {one.text}"), soft_wrap=True)
        failed |= not one.sound
    raise typer.Exit(int(failed))


def _days(first: date, last: date) -> list[date]:
    if not 0 <= (last - first).days <= 36_600 or not 1970 < first.year < 9000:
        raise QcnodeError(f"{first} to {last} is no range of days")
    return [first + timedelta(count) for count in range((last - first).days + 1)]
