"""The state of the node, and what an administrator can do about it."""

import shutil
from dataclasses import dataclass

from fastapi import APIRouter, HTTPException
from pydantic import BaseModel
from sqlalchemy import func, select

from qcnode.domain.errors import PeerError
from qcnode.network import sender
from qcnode.pipeline import delivery
from qcnode.review.access import Administrator, Viewer
from qcnode.store.status import Status, current_status
from qcnode.store.tables import AuditRow, InstanceRow, ReportRow, SeriesRow, Stage

router = APIRouter(prefix="/api", tags=["node"])


@dataclass(frozen=True)
class Arriving:
    id: int
    caller: str
    title: str
    state: str
    last_arrival_at: float
    images: int


@dataclass(frozen=True, kw_only=True)
class Overview:
    status: Status
    scanners: dict[str, float]
    """When each sent its last image."""
    arriving: list[Arriving]
    destinations: dict[str, str]
    total_bytes: int
    models: dict[str, str]
    shadow: bool


@dataclass(frozen=True)
class PastAudit:
    date: str
    headline: str
    problem: str | None


class Named(BaseModel, extra="forbid"):
    name: str


@router.get("/status")
def overview(visitor: Viewer) -> Overview:
    context, row = visitor.context, SeriesRow
    images = select(func.count()).where(InstanceRow.series_id == row.id).scalar_subquery()
    pending = select(row.id, row.caller, row.title, row.state, row.last_arrival_at, images).where(
        row.state.in_(Stage)
    )
    latest = select(func.max(row.id)).where(row.scanner != "").group_by(row.scanner)
    scanners = (
        select(row.scanner, row.last_arrival_at).where(row.id.in_(latest)).order_by(row.scanner)
    )
    models = context.site.models
    with context.database.read() as session:
        return Overview(
            status=current_status(session, context.spool),
            scanners=dict(session.execute(scanners).all()),
            arriving=[
                Arriving(*one)
                for one in session.execute(pending.order_by(row.background, row.id).limit(50))
            ],
            destinations={one.name: str(one) for one in context.settings.destinations},
            total_bytes=shutil.disk_usage(context.settings.data_dir).total,
            models={kind: models[kind].version.version for kind in models.kinds},
            shadow=context.settings.reports.shadow,
        )


@router.post("/destinations/echo")
def echo(destination: Named, visitor: Administrator) -> dict[str, str]:
    settings = visitor.context.settings
    peer = next((one for one in settings.destinations if one.name == destination.name), None)
    if peer is None:
        raise HTTPException(404, "there is no such destination")
    try:
        sender.echo(settings.dicom.ae_title, peer)
    except PeerError as error:
        raise HTTPException(502, str(error)) from None
    return {"message": f"{peer} answers"}


@router.post("/destinations/retry")
def retry(destination: Named, visitor: Administrator) -> None:
    delivery.retry_now(visitor.context, destination.name)


@router.post("/misfiled/{report_id}/done")
def misfiled_done(report_id: int, visitor: Administrator) -> None:
    with visitor.context.database.write() as session:
        session.get_one(ReportRow, report_id).misfiled = False
    visitor.note(f"dealt with misfiled report {report_id}")


@router.get("/audits")
def audits(visitor: Viewer) -> list[PastAudit]:
    made = select(AuditRow.date, AuditRow.headline, AuditRow.problem).where(
        AuditRow.headline.is_not(None)
    )
    with visitor.context.database.read() as session:
        return [
            PastAudit(day, headline or "", problem)
            for day, headline, problem in session.execute(made.order_by(AuditRow.date.desc()))
        ]
