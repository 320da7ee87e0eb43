"""Prometheus metrics. They come from the tables, so they cover every process and host."""

from collections.abc import Iterator, Mapping
from datetime import date

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Gauge, generate_latest
from sqlalchemy import func, select

from qcnode.audit.days import bounds
from qcnode.review.access import Viewer
from qcnode.review.operating import overview
from qcnode.store.tables import AuditRow, ReviewState, SeriesRow

router = APIRouter(tags=["node"])

Metric = tuple[str, str, str, Mapping[str, float | None]]
"""Name, help, label and values."""


@router.get("/metrics", response_class=Response)
def metrics(visitor: Viewer) -> Response:
    registry = CollectorRegistry()
    for name, text, label, values in _metrics(visitor):
        gauge = Gauge(f"qcnode_{name}", text, [label] * bool(label), registry=registry)
        for key, value in values.items():
            (gauge.labels(key) if label else gauge).set(value or 0)
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)


def _metrics(visitor: Viewer) -> Iterator[Metric]:
    node, now = overview(visitor), visitor.context.now()
    status = node.status
    with visitor.context.database.read() as session:
        backlog = session.scalar(select(func.count()).where(SeriesRow.review == ReviewState.OPEN))
        due = session.scalar(
            select(func.min(SeriesRow.due_at)).where(SeriesRow.due_at <= now, ~SeriesRow.background)
        )
        audited = session.scalar(
            select(func.max(AuditRow.date)).where(AuditRow.headline.is_not(None))
        )
    audited_until = (
        audited and bounds(date.fromisoformat(audited), visitor.context.settings.audit.timezone)[1]
    )
    queues = {one.destination: one for one in status.deliveries}
    yield "instances", "Received objects that the node holds.", "", {"": status.instances}
    yield "series", "Series by state.", "state", status.series
    yield "review_backlog", "Series that await review.", "", {"": backlog}
    yield "misfiled_reports", "Reports under the wrong patient.", "", {"": len(status.misfiled)}
    yield (
        "analysis_lag_seconds",
        "How long a complete series has waited.",
        "",
        {"": now - (due or now)},
    )
    yield (
        "deliveries_waiting",
        "Objects yet to be stored.",
        "destination",
        {name: one.waiting for name, one in queues.items()},
    )
    yield (
        "delivery_lag_seconds",
        "Age of the oldest object not stored or committed.",
        "destination",
        {name: now - (one.waiting_since or now) for name, one in queues.items()},
    )
    yield "last_image_timestamp_seconds", "When a scanner last sent.", "scanner", node.scanners
    yield (
        "worker_seen_timestamp_seconds",
        "When a worker was last heard of.",
        "worker",
        status.workers,
    )
    yield (
        "audited_until_timestamp_seconds",
        "The end of the last day audited.",
        "",
        {"": audited_until or None},
    )
    yield "disk_free_bytes", "Free space in the data folder.", "", {"": status.free_bytes}
    yield (
        "model_info",
        "The models in use.",
        "model",
        {f"{kind} {version}": 1 for kind, version in node.models.items()},
    )
