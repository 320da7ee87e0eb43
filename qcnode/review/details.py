"""All that a reviewer is shown of one series."""

from collections import OrderedDict
from dataclasses import dataclass
from urllib.parse import quote

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from qcnode.analyses.quality.compliance import differences, in_words
from qcnode.domain.report import Report, Review
from qcnode.domain.results import Measurement, ModelVersion, SeriesResult, Withheld
from qcnode.domain.series import Series, Subject
from qcnode.domain.stack import Stack, Vector
from qcnode.pipeline import records
from qcnode.pipeline.context import Context
from qcnode.store import protocols
from qcnode.store.tables import DeliveryRow, FigureRow, InstanceRow, ObjectRow, ReportRow, SeriesRow

_OPEN_SERIES = 8
_assembled: OrderedDict[object, Series] = OrderedDict()


@dataclass(frozen=True)
class StackView:
    name: str
    shape: tuple[int, int, int]
    spacing_mm: Vector
    volumes: int
    typical_volume: int
    markers: tuple[str, str, str, str]
    """At the left, the right, the top and the bottom."""


@dataclass(frozen=True)
class Statement:
    """What the analyses say in the report, whatever a reviewer has made of it."""

    series: tuple[SeriesResult, ...]
    measurements: tuple[Measurement, ...]
    withheld: tuple[Withheld, ...]
    models: tuple[ModelVersion, ...]


@dataclass(frozen=True, kw_only=True)
class Details:
    id: int
    state: str
    review_state: str | None
    sampled: bool
    title: str
    patient_id: str
    patient_name: str
    accession: str
    arrived_at: float
    result: SeriesResult | None
    report_id: int | None
    report: Statement | None
    review: Review | None
    series_ids: dict[str, int]
    """Of the report's series, by UID."""
    stacks: list[StackView]
    header: dict[str, str]
    deviations: list[str]
    figures: list[tuple[str, dict[str, list[int]]]]
    """Each one's caption and legend."""
    earlier: dict[str, list[tuple[str, Measurement]]]
    """By measurement, with the study date."""
    deliveries: list[tuple[str, str, str]]
    """Destination, kind of object, and state."""
    viewer_url: str | None


def images_of(context: Context, session: Session, row: SeriesRow) -> Series:
    """Assembled once for a reviewer who scrolls through it."""
    if row.state == "failed":  # its images may be what crashes a process
        return Series(uid=row.uid, subject=Subject(study_uid=row.study.uid))
    segments = select(InstanceRow.segment).filter_by(series_id=row.id).distinct()
    key = context.settings.data_dir, row.id, row.arrivals, frozenset(session.scalars(segments))
    series = _assembled.get(key) or context.load_series(session, row)
    _assembled[key] = series
    while len(_assembled) > _OPEN_SERIES:
        _assembled.popitem(last=False)
    return series


def read_details(context: Context, session: Session, row: SeriesRow) -> Details:
    stored = session.get(ReportRow, row.report_id) if row.report_id else None
    report = records.stored_report(stored) if stored else None
    result = records.stored_result(row) if row.result else None
    scanned, stacks = (result and result.parameters) or {}, images_of(context, session, row).stacks
    reference = protocols.reference(session, row.scanner, row.protocol)
    figures = select(FigureRow.caption, FigureRow.legend).filter_by(
        fingerprint=stored and stored.fingerprint
    )
    siblings = select(SeriesRow.uid, SeriesRow.id).filter_by(study_id=row.study_id)
    return Details(
        id=row.id,
        state=row.state,
        review_state=row.review,
        sampled=row.sampled,
        title=row.title or "A series that has not been analysed",
        patient_id=row.patient_id,
        patient_name=row.patient_name,
        accession=row.accession,
        arrived_at=row.first_arrival_at,
        result=result,
        report_id=row.report_id,
        report=Statement(report.series, report.measurements, report.withheld, report.models)
        if report
        else None,
        review=records.stored_review(stored) if stored else None,
        series_ids=dict(session.execute(siblings).all()),
        stacks=[_view(stack) for stack in stacks],
        header=_header(row, stacks[0] if stacks else None) | in_words(scanned),
        deviations=list(
            differences(scanned, reference, context.settings.checks.tolerance_percent).values()
        )
        if reference
        else [],
        figures=[
            (caption, legend)
            for caption, legend in session.execute(figures.order_by(FigureRow.number))
        ],
        earlier=_earlier(session, row, report) if report and report.measurements else {},
        deliveries=_deliveries(session, row),
        viewer_url=_viewer_url(context.settings.review.viewer_url, row),
    )


def orientation(direction: Vector) -> str:
    """Where a direction points in the patient: one letter, or more if it is oblique."""
    order = np.argsort(-np.abs(direction))
    return "".join(
        ("RAF", "LPH")[direction[axis] > 0][axis] for axis in order if abs(direction[axis]) > 0.25
    )


def _view(stack: Stack) -> StackView:
    geometry, acquisition = stack.geometry, stack.acquisition
    kind = acquisition.dixon or (acquisition.echo_ms and f"TE {acquisition.echo_ms:g}")
    left, right, top, bottom = (
        orientation((sign * x, sign * y, sign * z)) if geometry.placed else "?"
        for x, y, z in (geometry.along_row, geometry.along_column)
        for sign in (-1, 1)
    )
    return StackView(
        ", ".join(filter(None, [geometry.plane.capitalize(), kind or ""])),
        geometry.shape,
        geometry.spacing_mm,
        len(stack.volumes),
        stack.volumes.index(stack.typical_volume),
        (left, right, top, bottom),
    )


def _header(row: SeriesRow, stack: Stack | None) -> dict[str, str]:
    fields = {"scanner": row.scanner, "software": row.software, "sent by": row.caller}
    if stack:
        one = stack.acquisition
        fields |= {
            "body part": one.body_part,
            "protocol": one.protocol,
            "sequence": one.sequence_name,
            "image type": " ".join(one.image_type),
            "contrast agent": "yes" * one.contrast_agent,
        }
    return {name: value for name, value in fields.items() if value}


def _earlier(
    session: Session, row: SeriesRow, report: Report
) -> dict[str, list[tuple[str, Measurement]]]:
    theirs = select(SeriesRow.report_id).where(
        SeriesRow.patient_id == row.patient_id, SeriesRow.study_id != row.study_id
    )
    earlier: dict[str, list[tuple[str, Measurement]]] = {}
    stored = (
        session.scalars(select(ReportRow).where(ReportRow.id.in_(theirs))) if row.patient_id else ()
    )
    others = [
        records.stored_report(one).reviewed(records.stored_review(one))
        for one in stored
        if one.content["measurements"]
    ]
    for other in sorted(others, key=lambda one: one.subject.study_date, reverse=True):
        if (
            other.subject.issuer == report.subject.issuer
            and other.subject.study_date <= report.subject.study_date
        ):
            for one in other.measurements:
                earlier.setdefault(one.name, []).append((other.subject.study_date, one))
    return earlier


def _deliveries(session: Session, row: SeriesRow) -> list[tuple[str, str, str]]:
    def state(one: DeliveryRow) -> str:
        if one.delivered_at is None:
            return f"waiting: {one.problem}" if one.problem else "waiting"
        return "committed" if one.committed_at else "delivered"

    ours = (
        select(DeliveryRow, ObjectRow.kind)
        .join(ObjectRow)
        .where(ObjectRow.report_id == row.report_id)
    )
    return [
        (one.destination, kind, state(one))
        for one, kind in session.execute(ours.order_by(DeliveryRow.id))
    ]


def _viewer_url(template: str | None, row: SeriesRow) -> str | None:
    values = {
        "study_uid": row.study.uid,
        "series_uid": row.uid,
        "accession": row.accession,
        "patient_id": row.patient_id,
    }
    return template and template.format_map(
        {key: quote(value, safe="") for key, value in values.items()}
    )
