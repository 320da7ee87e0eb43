"""Issuing a report: its objects on disk, its rows, and its place in each destination's queue."""

import hashlib
import io
from collections.abc import Sequence
from datetime import datetime

from PIL import Image
from pydantic_core import to_jsonable_python
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from qcnode.domain.report import Report
from qcnode.domain.series import Reference, Series
from qcnode.domain.vocabulary import ObjectKind, Verdict
from qcnode.pipeline import worklist
from qcnode.pipeline.context import Context
from qcnode.reports import write_documents
from qcnode.reports.envelope import Edition
from qcnode.settings.peers import Destination
from qcnode.store.files import write_file
from qcnode.store.tables import DeliveryRow, FigureRow, NodeRow, ObjectRow, ReportRow, SeriesRow

_STORED = ("subject", "series", "measurements", "withheld", "models")


def publish(
    context: Context,
    session: Session,
    rows: Sequence[SeriesRow],
    series: Sequence[Series],
    report: Report,
) -> None:
    """Supersedes whatever reports covered these series, unless it would only repeat one."""
    content = {name: to_jsonable_python(getattr(report, name)) for name in _STORED}
    fingerprint = hashlib.sha256(repr((content, report.images)).encode()).hexdigest()
    earlier = session.scalars(
        select(ReportRow).where(ReportRow.id.in_({row.report_id for row in rows}))
    ).all()
    if [one.fingerprint for one in earlier] == [fingerprint] and all(row.report_id for row in rows):
        return
    _note_misfiled(session, rows, report.subject.patient_id)
    for number, figure in enumerate(report.figures):
        Image.fromarray(figure.pixels).save(png := io.BytesIO(), "PNG", compress_level=2)
        session.merge(
            FigureRow(
                fingerprint=fingerprint,
                number=number,
                caption=figure.caption,
                legend=figure.legend,
                png=png.getvalue(),
            )
        )
    stored = ReportRow(fingerprint=fingerprint, content=content)
    issue(context, session, rows, series, report, stored, earlier)
    worklist.enter(session, rows, report, context.settings.review.sample_percent)
    for row in rows:
        row.latency_s = row.latency_s or context.now() - row.last_arrival_at


def issue(
    context: Context,
    session: Session,
    rows: Sequence[SeriesRow],
    series: Sequence[Series],
    report: Report,
    stored: ReportRow,
    earlier: Sequence[ReportRow],
) -> None:
    """Complete `stored` as the next revision after `earlier`."""
    settings, study_id = context.settings, rows[0].study_id
    objects = [one for previous in earlier for one in previous.objects]
    last = session.scalar(select(func.max(ReportRow.number)).filter_by(study_id=study_id))
    edition = Edition(
        device_uid=session.scalars(select(NodeRow.device_uid)).one(),
        made_at=datetime.fromtimestamp(context.now()).astimezone(),
        number=(last or 0) + 1,
        revision=max((one.revision for one in earlier), default=0) + 1,
        supersedes=tuple(
            Reference(series_uid=one.series_uid, class_uid=one.class_uid, instance_uid=one.uid)
            for one in objects
            if one.kind == ObjectKind.REPORT
        ),
    )
    summary_image = settings.reports.summary_image
    if summary_image == "auto" and any(one.kind == ObjectKind.SUMMARY for one in objects):
        summary_image = (
            "always"  # or the picture in the archive would go on showing the old verdict
        )

    stored.study_id, stored.number, stored.revision = study_id, edition.number, edition.revision
    stored.verdict, stored.patient_id, stored.created_at = (
        report.verdict,
        report.subject.patient_id,
        context.now(),
    )
    told = {delivery.destination for one in objects for delivery in one.deliveries}
    destinations = [
        one
        for one in settings.destinations
        if not settings.reports.shadow and (one.name in told or _wants(one, report, rows))
    ]
    for document in write_documents(report, series, edition, summary_image):
        # After a crash here the same edition is made again, and takes the place of these files.
        path = f"{edition.made_at:%Y-%m-%d}/{document.file_name}"
        write_file(settings.results_dir / path, document.content)
        stored.objects.append(
            ObjectRow(
                uid=document.reference.instance_uid,
                kind=document.kind,
                class_uid=document.reference.class_uid,
                series_uid=document.reference.series_uid,
                path=path,
                deliveries=[
                    DeliveryRow(destination=one.name, due_at=context.now())
                    for one in destinations
                    if document.kind in one.objects
                ],
            )
        )
    session.add(stored)
    session.flush()
    for row in rows:
        row.report_id = stored.id


def _wants(destination: Destination, report: Report, rows: Sequence[SeriesRow]) -> bool:
    from_them = not destination.callers or any(row.caller in destination.callers for row in rows)
    return from_them and (report.verdict is Verdict.FLAGGED or not destination.only_flagged)


def _note_misfiled(session: Session, rows: Sequence[SeriesRow], patient_id: str) -> None:
    """Earlier reports on these series, in any study, that are under another patient."""
    uids = {row.uid for row in rows}
    studies = select(SeriesRow.study_id).where(SeriesRow.uid.in_(uids))
    others = select(ReportRow).where(
        ReportRow.study_id.in_(studies), ReportRow.patient_id != patient_id
    )
    for report in session.scalars(others):
        if uids & {one["series_uid"] for one in report.content["series"]}:
            report.misfiled = True
