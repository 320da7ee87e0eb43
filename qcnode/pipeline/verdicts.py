"""A reviewer's verdict: kept, turned into labels, and sent as a superseding report."""

import io
from dataclasses import replace

import numpy as np
import pydicom
from PIL import Image
from pydantic_core import to_jsonable_python
from sqlalchemy import select, update
from sqlalchemy.orm import Session

from qcnode.domain.errors import ConflictError
from qcnode.domain.report import Review
from qcnode.domain.results import Figure, SeriesResult
from qcnode.domain.series import Reference, Series
from qcnode.domain.vocabulary import UNKNOWN, ObjectKind, Verdict
from qcnode.pipeline.context import Context
from qcnode.pipeline.publishing import issue
from qcnode.pipeline.records import stored_report
from qcnode.store.tables import FigureRow, LookRow, ReportRow, ReviewState, SeriesRow, VerdictRow


def give_verdict(
    context: Context, series_id: int, report_id: int, reviewer: str, review: Review | None
) -> int:
    """None takes the verdict back. `report_id` is the one that the reviewer saw.

    Returns the new report's.
    """
    with context.database.read() as session:
        row = session.get_one(SeriesRow, series_id)
        series = context.load_series(session, row)
    with context.database.write() as session:
        row = session.get_one(SeriesRow, series_id)
        current = _unchanged(session, row, report_id)
        if review is None and current.review is None:
            raise ConflictError("there is no verdict to take back")
        rows = session.scalars(select(SeriesRow).filter_by(report_id=report_id)).all()
        lead = next((one for one in rows if one.review), row)
        report = stored_report(current)
        result = next(one for one in report.series if one.series_uid == row.uid)
        session.execute(
            update(VerdictRow)
            .where(VerdictRow.series_id.in_([one.id for one in rows]))
            .values(stands=False)
        )
        stored = ReportRow(
            fingerprint=current.fingerprint,
            content=current.content,
            review=to_jsonable_python(review),
        )
        session.add(
            VerdictRow(
                series_id=row.id,
                at=context.now(),
                reviewer=reviewer,
                review=stored.review,
                faults=lead.faults,
                sampled=lead.sampled,
                labels=_labels(result, review) if review else {},
                stands=review is not None,
            )
        )
        report = replace(
            report,
            images=_evidence(context, current),
            figures=_figures(session, current, series, row),
        )
        issue(context, session, rows, [series], report.reviewed(review), stored, [current])
        if review:
            lead.review = ReviewState.CONFIRMED if review.faulty else ReviewState.DISMISSED
        else:
            lead.review = ReviewState.OPEN if lead.faults or lead.sampled else None
        return stored.id


def _unchanged(session: Session, row: SeriesRow, report_id: int) -> ReportRow:
    if row.report_id is None or row.state not in (Verdict.PASSED, Verdict.FLAGGED):
        raise ConflictError("this series has no current report to give a verdict on")
    current = session.get_one(ReportRow, row.report_id)
    if current.id != report_id:
        who = current.review and current.review["reviewer"]
        raise ConflictError(
            f"{who} has given a verdict meanwhile" if who else "the report has changed meanwhile"
        )
    return current


def _labels(result: SeriesResult, review: Review) -> dict[str, str]:
    """A correction, else the header's claim if there is no fault, else a confirmed prediction."""
    stack, labels = result.stacks[result.telling_stack], {}
    for head in ("anatomy", "contrast"):
        seen = getattr(stack, head)
        if review.faulty:
            implied = seen.mismatch and seen.predicted
        else:  # a prediction that raised no alarm may be finer than the header, as T1c is
            implied = seen.header if seen.mismatch or seen.predicted == UNKNOWN else seen.predicted
        if label := getattr(review, head) or implied:
            labels[head] = label
    return labels


def _evidence(context: Context, report: ReportRow) -> tuple[Reference, ...]:
    """From the SR, which outlives the images."""
    path = next(one.path for one in report.objects if one.kind == ObjectKind.REPORT)
    keyword = "CurrentRequestedProcedureEvidenceSequence"
    cited = pydicom.dcmread(context.settings.results_dir / str(path), specific_tags=[keyword])
    return tuple(
        Reference(
            series_uid=series.SeriesInstanceUID,
            class_uid=image.ReferencedSOPClassUID,
            instance_uid=image.ReferencedSOPInstanceUID,
        )
        for series in cited[keyword][0].ReferencedSeriesSequence
        for image in series.ReferencedSOPSequence
    )


def _figures(
    session: Session, report: ReportRow, series: Series, row: SeriesRow
) -> tuple[Figure, ...]:
    def pixels(content: bytes) -> np.ndarray:
        return np.asarray(Image.open(io.BytesIO(content)).convert("RGB"))

    kept = select(FigureRow).filter_by(fingerprint=report.fingerprint).order_by(FigureRow.number)
    figures = tuple(
        Figure(
            caption=one.caption,
            pixels=pixels(one.png),
            legend={name: tuple(rgb) for name, rgb in one.legend.items()},
        )
        for one in session.scalars(kept)
    )
    look = session.get(LookRow, row.id)
    if not (figures or series.stacks) and look and look.thumbnail:
        return (Figure(caption="Thumbnail", pixels=pixels(look.thumbnail)),)
    return figures
