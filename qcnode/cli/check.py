"""`qcnode check`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from qcnode.cli.options import Config, Json, Paths, print_json
from qcnode.domain.errors import QcnodeError
from qcnode.domain.grouping import grouped
from qcnode.domain.logs import start_logging
from qcnode.domain.vocabulary import Verdict


def check(
    paths: Paths,
    as_json: Json = False,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the DICOM results here.")
    ] = None,
    csv: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a table with a row for each study.")
    ] = None,
    reference: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="Series that those of the same protocol must match."),
    ] = None,
    config: Config = None,
) -> None:
    """Analyse DICOM files, zips of them and NIfTI Dixon pairs, with no server.

    Exit code 0: nothing was flagged. 1: a series was flagged or failed. 2: it could not run.
    """
    from qcnode.analyses.site import Site
    from qcnode.cli import documents, printing
    from qcnode.pipeline.files import Checker, read_references
    from qcnode.settings import load_settings

    start_logging()
    settings = load_settings(config)
    for folder in filter(None, (out, csv and csv.parent)):
        folder.mkdir(parents=True, exist_ok=True)
    references = read_references(reference) if reference else {}
    checker = Checker(Site.of(settings), references, out, settings.reports.summary_image)
    with printing.progress_bars() as bars:
        checked = checker.check(paths, bars.track)

    verdicts = Counter(one.verdict for report in checked.reports for one in report.series)
    if csv:
        documents.write_cohort(checked, csv)
    if as_json:
        print_json(documents.check_document(checked))
    else:
        for study in grouped(checked.reports, lambda report: report.subject.study_uid):
            printing.print_study(study)
        printing.print_table(
            ["Unreadable", "Reason"], ((one.path, one.reason) for one in checked.unreadable)
        )
        if verdicts:
            counts = ", ".join(f"{verdicts[one]} {one}" for one in Verdict if verdicts[one])
            printing.out.print(
                f"{verdicts.total()} series: {counts}." + f" Results are in {out}." * bool(out)
            )
    if not checked.reports:
        raise QcnodeError("found no DICOM object")
    raise typer.Exit(int(bool(verdicts[Verdict.FLAGGED] or verdicts[Verdict.FAILED])))
