"""From records in the spool to rows. Only here does the pipeline learn of an image."""

import hashlib
import logging
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from sqlalchemy import select
from sqlalchemy.orm import Session

from qcnode.domain.errors import UnreadableError
from qcnode.domain.grouping import grouped
from qcnode.pipeline.context import Context, read_header
from qcnode.store.spool import Record
from qcnode.store.tables import InstanceRow, SegmentRow, SeriesRow, Stage, StudyRow

log = logging.getLogger(__name__)

_BATCH = 250


@dataclass(frozen=True)
class _Arrival:
    record: Record
    digest: str
    study_uid: str
    series_uid: str


class Indexer:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._started_at = context.now()
        self._finished: set[str] = set()

    def catch_up(self) -> float:
        """Index a batch from each segment. Returns the time up to which arrivals are known."""
        spool, horizon = self._context.spool, self._context.now()
        segments = set(spool.segments())
        self._finished &= segments
        for segment in sorted(segments - self._finished):
            with self._context.database.read() as session:
                row = session.get(SegmentRow, segment)
            if row and row.finished:
                self._finished.add(segment)
                continue
            with suppress(FileNotFoundError):  # retention has been at it
                finished = spool.is_finished(segment)  # asked first, so that no record can follow
                start = row.indexed_to if row else 0
                records = list(islice(spool.records(segment, start), _BATCH))
                if len(records) == _BATCH:
                    horizon, finished = min(horizon, records[-1].received_at), False
                if records or finished:
                    self._index(segment, start, records, finished=finished)
        return horizon

    def _index(self, segment: str, start: int, records: list[Record], *, finished: bool) -> None:
        self._context.spool.sync(segment)
        arrivals = [arrival for record in records if (arrival := _identify(record))]
        with self._context.database.write() as session:
            row = session.get(SegmentRow, segment) or SegmentRow(name=segment, indexed_to=0)
            if row.indexed_to == start:  # else another worker has been the leader meanwhile
                row.indexed_to, row.finished = records[-1].end if records else start, finished
                session.add(row)
                for of_series in grouped(arrivals, lambda one: (one.study_uid, one.series_uid)):
                    self._add(session, segment, of_series)

    def _add(self, session: Session, segment: str, arrivals: list[_Arrival]) -> None:
        settings, last = self._context.settings, arrivals[-1].record
        series = _series_of(session, arrivals[0])
        study = series.study
        held = select(InstanceRow.digest).where(
            InstanceRow.uid.in_([one.record.instance_uid for one in arrivals])
        )
        known = set(session.scalars(held))
        new = {one.digest: one.record for one in arrivals if one.digest not in known}
        session.add_all(
            InstanceRow(
                series_id=series.id,
                uid=record.instance_uid,
                digest=digest,
                segment=segment,
                offset=record.location.offset,
                length=record.location.length,
                received_at=record.received_at,
            )
            for digest, record in new.items()
        )
        if new:
            series.arrivals += 1
            series.state, series.crashes, series.hurried = Stage.RECEIVING, 0, False
            series.background, study.kept = study.backfilled, True
        if series.state == Stage.RECEIVING:
            # Even an identical copy breaks the silence. Downtime is no silence.
            heard_at = max(last.received_at, self._started_at)
            series.last_arrival_at = max(series.last_arrival_at, heard_at)
            series.due_at = series.last_arrival_at + settings.series.quiet_seconds
            study.last_arrival_at = max(study.last_arrival_at, heard_at)


def _identify(record: Record) -> _Arrival | None:
    if not record.is_intact():
        log.error(
            "%s at %d fails its checksum and is left out",
            record.location.path.name,
            record.location.offset,
        )
        return None
    digest = hashlib.sha256()
    for chunk in record.chunks():
        digest.update(chunk)
    try:
        instance = read_header(record.location)
    except UnreadableError:  # it becomes a series of its own, which fails with the reason
        return _Arrival(record, digest.hexdigest(), "", record.instance_uid)
    return _Arrival(record, digest.hexdigest(), instance.subject.study_uid, instance.series_uid)


def _series_of(session: Session, arrival: _Arrival) -> SeriesRow:
    at = arrival.record.received_at
    study = session.scalar(select(StudyRow).where(StudyRow.uid == arrival.study_uid))
    series = study and session.scalar(
        select(SeriesRow).filter_by(study_id=study.id, uid=arrival.series_uid)
    )
    if not series:
        series = SeriesRow(
            study=study or StudyRow(uid=arrival.study_uid, last_arrival_at=at),
            uid=arrival.series_uid,
            caller=arrival.record.caller,
            first_arrival_at=at,
            last_arrival_at=at,
            state=Stage.RECEIVING,
        )
        session.add(series)
        session.flush()
    return series
