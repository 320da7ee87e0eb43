"""One series: its details, its pixels, and the verdict on it."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, HTTPException, Path, Response
from pydantic import BaseModel, Field
from sqlalchemy import select

from qcnode.domain.report import Review
from qcnode.domain.vocabulary import Anatomy, Contrast, Quantity
from qcnode.pipeline import schedule, verdicts
from qcnode.review.access import Reviewer, Viewer
from qcnode.review.details import Details, images_of, read_details
from qcnode.store.tables import FigureRow, LookRow, ReportRow, SeriesRow

router = APIRouter(prefix="/api/series/{series_id}", tags=["series"])

Index = Annotated[int, Path(ge=0)]
_VIEWED = "viewed"


class Revision(BaseModel, extra="forbid"):
    report_id: int = Field(description="Of the report that was seen. Another now gives 409.")


class Decision(Revision):
    faulty: bool = Field(description="True confirms a fault, and false dismisses the findings.")
    anatomy: Anatomy | None = None
    contrast: Contrast | None = None
    rejected: tuple[Quantity, ...] = ()
    comment: str = Field("", max_length=2000, pattern=r"^[^\x00]*$")
    key_object: bool = False


@router.get("")
def series_details(series_id: int, visitor: Viewer) -> Details:
    with visitor.context.database.read() as session:
        details = read_details(visitor.context, session, session.get_one(SeriesRow, series_id))
    visitor.note_look(_VIEWED, series_id)
    return details


@router.get("/slices/{stack}/{volume}/{index}", response_class=Response)
def slice_pixels(
    series_id: int, stack: Index, volume: Index, index: Index, visitor: Viewer
) -> Response:
    """Rescaled values, row by row, as little-endian 32-bit floats."""
    with visitor.context.database.read() as session:
        series = images_of(visitor.context, session, session.get_one(SeriesRow, series_id))
    try:
        read = series.stacks[stack].volumes[volume].slices[index]
    except IndexError:
        raise HTTPException(404, "there is no such slice") from None
    visitor.note_look(_VIEWED, series_id)
    return Response(read().astype("<f4").tobytes(), media_type="application/octet-stream")


@router.get("/thumbnail", response_class=Response)
def thumbnail(series_id: int, visitor: Viewer) -> Response:
    with visitor.context.database.read() as session:
        return Response(session.get_one(LookRow, series_id).thumbnail, media_type="image/jpeg")


@router.get("/figures/{number}", response_class=Response)
def figure(series_id: int, number: Index, visitor: Viewer) -> Response:
    ours = (
        select(ReportRow.fingerprint)
        .join(SeriesRow, SeriesRow.report_id == ReportRow.id)
        .where(SeriesRow.id == series_id)
    )
    with visitor.context.database.read() as session:
        png = session.get_one(FigureRow, (session.scalars(ours).one(), number)).png
    visitor.note_look(_VIEWED, series_id)
    return Response(png, media_type="image/png")


@router.post("/verdict")
def give_verdict(series_id: int, decision: Decision, visitor: Reviewer) -> Revision:
    """It covers the whole report, and sends a superseding, verified one."""
    context = visitor.context
    with context.database.read() as session:
        series_uid = session.get_one(SeriesRow, series_id).uid
    review = Review(
        reviewer=visitor.name,
        organization=context.settings.review.organization,
        at=datetime.fromtimestamp(context.now()).astimezone(),
        series_uid=series_uid,
        **decision.model_dump(exclude={"report_id"}),
    )
    report_id = verdicts.give_verdict(context, series_id, decision.report_id, visitor.name, review)
    visitor.note("confirmed a fault" if review.faulty else "found no fault", series_id)
    return Revision(report_id=report_id)


@router.post("/undo")
def undo_verdict(series_id: int, seen: Revision, visitor: Reviewer) -> Revision:
    """Sends a superseding report that is unverified again."""
    report_id = verdicts.give_verdict(
        visitor.context, series_id, seen.report_id, visitor.name, None
    )
    visitor.note("took a verdict back", series_id)
    return Revision(report_id=report_id)


@router.post("/complete")
def complete_now(series_id: int, visitor: Reviewer) -> None:
    schedule.complete_now(visitor.context, series_id)
    visitor.note("declared it complete", series_id)
