"""Issuing a report: its objects on disk, its rows, and its place in each destination's queue."""

import hashlib
from collections.abc import Sequence
from datetime import datetime

from pydantic_core import to_jsonable_python
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from qcnode.domain.report import Report
from qcnode.domain.series import Reference, Series
from qcnode.pipeline.context import Context
from qcnode.reports import write_documents
from qcnode.reports.envelope import Edition
from qcnode.store.files import write_file
from qcnode.store.tables import DeliveryRow, NodeRow, ObjectRow, ReportRow, SeriesRow

_STORED = ("subject", "series", "measurements", "withheld", "models")


def publish(
    context: Context,
    session: Session,
    rows: Sequence[SeriesRow],
    series: Sequence[Series],
    report: Report,
) -> None:
    """Supersedes whatever reports covered these series, unless it would only repeat one."""
    settings, study_id = context.settings, rows[0].study_id
    content = {name: to_jsonable_python(getattr(report, name)) for name in _STORED}
    fingerprint = hashlib.sha256(repr((content, report.images)).encode()).hexdigest()
    earlier = session.scalars(
        select(ReportRow).where(ReportRow.id.in_({row.report_id for row in rows}))
    ).all()
    if [one.fingerprint for one in earlier] == [fingerprint]:
        return

    objects = [one for previous in earlier for one in previous.objects]
    edition = Edition(
        device_uid=session.scalars(select(NodeRow.device_uid)).one(),
        made_at=datetime.fromtimestamp(context.now()).astimezone(),
        number=(
            session.scalar(select(func.max(ReportRow.number)).filter_by(study_id=study_id)) or 0
        )
        + 1,
        revision=max((one.revision for one in earlier), default=0) + 1,
        supersedes=tuple(
            Reference(series_uid=one.series_uid, class_uid=one.class_uid, instance_uid=one.uid)
            for one in objects
            if one.modality == "SR"
        ),
    )
    summary_image = settings.reports.summary_image
    if summary_image == "auto" and any(one.modality != "SR" for one in objects):
        summary_image = (
            "always"  # or the picture in the archive would go on showing the old verdict
        )

    stored = ReportRow(
        study_id=study_id,
        number=edition.number,
        revision=edition.revision,
        verdict=report.verdict,
        fingerprint=fingerprint,
        content=content,
        created_at=context.now(),
    )
    destinations = () if settings.reports.shadow else settings.destinations
    for document in write_documents(report, series, edition, summary_image):
        # After a crash here the same edition is made again, and takes the place of these files.
        path = f"{edition.made_at:%Y-%m-%d}/{document.file_name}"
        write_file(settings.results_dir / path, document.content)
        stored.objects.append(
            ObjectRow(
                uid=document.reference.instance_uid,
                modality=document.kind,
                class_uid=document.reference.class_uid,
                series_uid=document.reference.series_uid,
                path=path,
                deliveries=[
                    DeliveryRow(destination=one.name, due_at=context.now()) for one in destinations
                ],
            )
        )
    session.add(stored)
    session.flush()
    for row in rows:
        row.report_id = stored.id
