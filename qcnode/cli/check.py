"""`qcnode check`."""

import json
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from qcnode.cli.options import Config, Json, Paths
from qcnode.domain.errors import QcnodeError
from qcnode.domain.vocabulary import Verdict


def check(
    paths: Paths,
    as_json: Json = False,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the DICOM results here.")
    ] = None,
    reference: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="Series that those of the same protocol must match."),
    ] = None,
    config: Config = None,
) -> None:
    """Analyse files and folders, with no server.

    Exit code 0: nothing was flagged. 1: a series was flagged or failed. 2: it could not run.
    """
    from qcnode.analyses.site import Site
    from qcnode.app.logs import start_logging
    from qcnode.cli import printing
    from qcnode.cli.documents import check_document
    from qcnode.domain.grouping import grouped
    from qcnode.imaging.files import find_files, read_files
    from qcnode.inference.models import Models
    from qcnode.pipeline import files
    from qcnode.settings import load_settings

    start_logging()
    settings = load_settings(config)
    site, found = Site(Models(settings.models_dir), settings.checks), find_files(paths)
    references = files.read_references(reference) if reference else {}
    outbox = files.Outbox(out, settings.reports.summary_image) if out else None
    reports = []
    with printing.progress_bars() as bars:
        instances, unreadable = read_files(bars.track(found, description="Reading"))
        analysing = bars.add_task("Analysing", total=len(instances))
        for checked in files.check(instances, site, references):
            if outbox:
                outbox.put(checked)
            reports.append(checked.report)
            bars.advance(analysing, len(checked.series))

    verdicts = Counter(one.verdict for report in reports for one in report.series)
    if as_json:
        typer.echo(json.dumps(check_document(reports, unreadable), indent=2))
    else:
        for study in grouped(reports, lambda report: report.subject.study_uid):
            printing.print_study(study)
        printing.print_table(
            ["Unreadable", "Reason"], ((one.path, one.reason) for one in unreadable)
        )
        if verdicts:
            counts = ", ".join(f"{verdicts[one]} {one}" for one in Verdict if verdicts[one])
            printing.out.print(
                f"{verdicts.total()} series: {counts}." + f" Results are in {out}." * bool(out)
            )
    if not reports:
        raise QcnodeError("found no DICOM object")
    raise typer.Exit(int(bool(verdicts[Verdict.FLAGGED] or verdicts[Verdict.FAILED])))
