"""Finding series: those that await review, the worst first, or any others."""

from dataclasses import dataclass
from datetime import date
from typing import Annotated, Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field, StringConstraints
from sqlalchemy import ColumnElement, func, select

from qcnode.audit.days import bounds
from qcnode.domain.results import Fault
from qcnode.review.access import Viewer
from qcnode.store.tables import ReviewState, SeriesRow

router = APIRouter(prefix="/api", tags=["worklist"])

PAGE = 50
Text = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=200, pattern=r"^[^\x00]*$")
]
Day = Annotated[date, Field(gt=date(1971, 1, 1), lt=date(9000, 1, 1))]


class Query(BaseModel, extra="forbid"):
    state: Literal[
        "open", "confirmed", "dismissed", "flagged", "passed", "skipped", "failed", "any"
    ] = "open"
    finding: Fault | None = None
    scanner: Text = ""
    since: Day | None = None
    until: Day | None = None
    search: Text = Field(
        default="", description="A whole patient ID or accession number, in any state."
    )
    page: int = Field(default=0, ge=0, le=100_000)


@dataclass(frozen=True)
class Entry:
    id: int
    title: str
    patient_id: str
    patient_name: str
    accession: str
    scanner: str
    first_arrival_at: float
    state: str
    review: str | None
    sampled: bool
    faults: list[str]


@dataclass(frozen=True)
class Worklist:
    open: int
    """How many await review, whatever was asked."""
    series: list[Entry]
    more: bool


@router.post("/worklist")
def find_series(query: Query, visitor: Viewer) -> Worklist:
    """A POST, so that no patient ID gets into a URL."""
    row = SeriesRow
    worst_first = query.state == "open" and not query.search
    order = (
        (row.gravity.desc(), row.id.desc())
        if worst_first
        else (row.first_arrival_at.desc(), row.id.desc())
    )
    ids = select(row.id).where(*_conditions(query, visitor)).order_by(*order)
    columns = select(*(getattr(row, name) for name in Entry.__dataclass_fields__))
    with visitor.context.database.read() as session:
        wanted = session.scalars(ids.offset(PAGE * query.page).limit(PAGE + 1)).all()
        found = session.execute(
            columns.where(row.id.in_(wanted[:PAGE])).order_by(*order)
        ).mappings()
        entries = [Entry(**{**one, "faults": one["faults"].split()}) for one in found]
        waiting = session.scalar(select(func.count()).where(row.review == ReviewState.OPEN))
    visitor.note_look("searched for a patient" if query.search else "saw the worklist")
    return Worklist(waiting or 0, entries, len(wanted) > PAGE)


def _conditions(query: Query, visitor: Viewer) -> list[ColumnElement[bool]]:
    row, zone = SeriesRow, visitor.context.settings.audit.timezone
    conditions: list[ColumnElement[bool]] = []
    if query.search:
        spellings = {query.search, query.search.upper(), query.search.lower()}
        conditions.append(row.patient_id.in_(spellings) | row.accession.in_(spellings))
    elif query.state != "any":
        conditions.append(
            (row.review if query.state in list(ReviewState) else row.state) == query.state
        )
    if query.finding:
        conditions.append(row.faults.contains(f" {query.finding} "))
    if query.scanner:
        conditions.append(row.scanner == query.scanner)
    if query.since:
        conditions.append(row.first_arrival_at >= bounds(query.since, zone)[0])
    if query.until:
        conditions.append(row.first_arrival_at < bounds(query.until, zone)[1])
    return conditions
