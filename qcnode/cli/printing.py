"""Results for a person to read. Text from headers is never taken for markup or terminal codes."""

import re
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.progress import Progress
from rich.table import Table
from rich.text import Text

from qcnode.domain.report import Report
from qcnode.domain.results import Finding, Measurement, Prediction, SeriesResult
from qcnode.domain.vocabulary import UNKNOWN, Severity

out = Console(markup=False, emoji=False, highlight=False)
err = Console(markup=False, emoji=False, highlight=False, stderr=True)

_STYLES = {"passed": "green", "flagged": "bold yellow", "failed": "bold red", "skipped": "dim"}


def plain(text: object, style: str = "") -> Text:
    return Text(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "?", str(text)), style)


def progress_bars() -> Progress:
    return Progress(console=err, transient=True, disable=not err.is_terminal)


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for column in columns:
        table.add_column(column, overflow="fold")
    for row in rows:
        table.add_row(*(cell if isinstance(cell, Text) else plain(cell) for cell in row))
    if table.rows:
        out.print(table, "")


def print_study(reports: Sequence[Report]) -> None:
    subject = reports[0].subject
    results = sorted(
        (one for report in reports for one in report.series), key=lambda one: one.number or 0
    )
    name = (
        " ".join(filter(None, [subject.study_date, subject.study_description])) or subject.study_uid
    )
    out.print(plain(f"Study {name}".strip(), "bold"))
    print_table(
        ["Series", "Status", "Anatomy", "Contrast"],
        (
            [
                one.title.removeprefix("Series").strip(),
                plain(one.verdict, _STYLES[one.verdict]),
                _predictions(stack.anatomy for stack in one.stacks),
                _predictions(stack.contrast for stack in one.stacks),
            ]
            for one in results
        ),
    )
    print_measurements([one for report in reports for one in report.measurements])
    print_table(["Series", "Finding", "Detail"], (row for one in results for row in _remarks(one)))


def print_measurements(measurements: Sequence[Measurement]) -> None:
    print_table(
        ["Measurement", "Value", "95% interval", ""],
        (
            [
                one.label + (f" ({one.length_mm:.0f} mm)" if one.length_mm else ""),
                f"{one.quantity.shown(one.value)} {one.quantity.unit}",
                one.interval,
                plain("uncertain" if one.uncertain else "", "bold yellow"),
            ]
            for one in measurements
        ),
    )
    for method in {one.method for one in measurements if one.method}:
        out.print(f"Quantified as {method}.\n")


def print_findings(findings: Iterable[Finding]) -> None:
    print_table(["Finding", "Detail"], map(_finding, findings))


def _finding(one: Finding) -> tuple[Text, str]:
    style = "dim" if one.severity is Severity.INFO else "bold yellow"
    return plain(f"{one.severity}: {one.code}", style), one.message


def _predictions(predictions: Iterable[Prediction]) -> str:
    lines: dict[tuple[str, bool], str] = {}
    for one in predictions:
        sure = "" if one.predicted == UNKNOWN else f" {min(one.confidence, 0.99):.0%}"
        header = f", header {one.header or 'differs'}" if one.mismatch else ""
        lines.setdefault((one.predicted, one.mismatch), one.predicted + sure + header)
    return "\n".join(lines.values())


def _remarks(result: SeriesResult) -> Iterable[Sequence[object]]:
    number = "" if result.number is None else result.number
    if result.reason:
        yield number, plain(result.verdict, _STYLES[result.verdict]), result.reason
    for one in result.findings:
        yield number, *_finding(one)
