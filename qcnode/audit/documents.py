"""An audit as a page, a table and JSON."""

import json
from dataclasses import asdict, replace
from pathlib import Path

import jinja2

from qcnode.audit.content import Audit
from qcnode.audit.plots import draw_trends
from qcnode.audit.reviews import VERDICT_DAYS
from qcnode.domain.results import Fault
from qcnode.spreadsheets import write_table
from qcnode.store.files import write_file

_COLUMNS = (
    "date",
    "scanner",
    "protocol",
    "series",
    "passed",
    "flagged",
    "skipped",
    "failed",
    "pending",
)
_PAGES = jinja2.Environment(
    loader=jinja2.PackageLoader("qcnode.audit", ""),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
)


def write_audit(audit: Audit, folder: Path, link: str | None = None) -> list[Path]:
    """`link` is where the web application is, for links to the series."""
    page, table, document = paths = [
        folder / f"audit-{audit.date}.{form}" for form in ("html", "csv", "json")
    ]
    html = _PAGES.get_template("audit.html").render(
        audit=audit,
        plots=list(draw_trends(audit)),
        link=link,
        Fault=Fault,
        verdict_days=VERDICT_DAYS,
    )
    write_file(page, html.encode())
    rows = (
        {"date": str(audit.date)} | {key: getattr(one, key) for key in _COLUMNS[1:]}
        for one in audit.protocols
    )
    write_table(table, rows, _COLUMNS)
    values = asdict(replace(audit, trends=None))  # type: ignore[arg-type]
    total = {key: value for key, value in values.pop("total").items() if key in _COLUMNS[3:]}
    del values["trends"]
    write_file(
        document,
        json.dumps({"headline": audit.headline} | total | values, indent=1, default=str).encode(),
    )
    return paths
