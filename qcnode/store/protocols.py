"""Each scanner's record for a protocol, and the series that is its reference."""

from dataclasses import dataclass

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from qcnode.domain.errors import QcnodeError
from qcnode.domain.results import ImageQuality, Parameters
from qcnode.store.tables import ReferenceRow, SeriesRow

_HISTORY = 60


@dataclass(frozen=True, kw_only=True)
class ProtocolSummary:
    scanner: str
    protocol: str
    series: int
    latest_series_uid: str
    reference_series_uid: str | None


def history(session: Session, scanner: str, protocol: str, *, before: int) -> list[ImageQuality]:
    earlier = (
        select(SeriesRow.result["quality"])
        .filter_by(scanner=scanner, protocol=protocol)
        .where(SeriesRow.id < before)
    )
    return [
        ImageQuality(**one)
        for one in session.scalars(earlier.order_by(SeriesRow.id.desc()).limit(_HISTORY))
        if one
    ]


def reference(session: Session, scanner: str, protocol: str) -> Parameters | None:
    row = session.get(ReferenceRow, (scanner, protocol))
    return row.parameters if row else None


def make_reference(session: Session, series_uid: str) -> ReferenceRow:
    row = session.scalar(select(SeriesRow).filter_by(uid=series_uid).order_by(SeriesRow.id.desc()))
    if row is None:
        raise QcnodeError(f"the node has not received a series {series_uid}")
    if not (row.protocol and row.result and row.result["parameters"]):
        raise QcnodeError(f"the series {series_uid} has not been analysed, or names no protocol")
    return session.merge(
        ReferenceRow(
            scanner=row.scanner,
            protocol=row.protocol,
            series_uid=row.uid,
            parameters=row.result["parameters"],
        )
    )


def remove_reference(session: Session, series_uid: str) -> ReferenceRow:
    row = session.scalar(select(ReferenceRow).filter_by(series_uid=series_uid))
    if row is None:
        raise QcnodeError(f"the series {series_uid} is no protocol's reference")
    session.delete(row)
    return row


def list_protocols(session: Session) -> list[ProtocolSummary]:
    references = {
        (one.scanner, one.protocol): one.series_uid for one in session.scalars(select(ReferenceRow))
    }
    key = SeriesRow.scanner, SeriesRow.protocol
    counts = select(*key, func.count(), func.max(SeriesRow.id)).where(SeriesRow.protocol != "")
    return [
        ProtocolSummary(
            scanner=scanner,
            protocol=protocol,
            series=count,
            latest_series_uid=session.get_one(SeriesRow, latest).uid,
            reference_series_uid=references.get((scanner, protocol)),
        )
        for scanner, protocol, count, latest in session.execute(
            counts.group_by(*key).order_by(*key)
        )
    ]
