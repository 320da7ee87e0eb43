"""Freeing images, a study at a time. Findings, reports, figures and thumbnails stay."""

import logging
import shutil
from contextlib import AbstractContextManager, suppress

from sqlalchemy import ColumnElement, delete, exists, select, update

from qcnode.domain.vocabulary import ObjectKind
from qcnode.settings import Settings
from qcnode.store.database import Database
from qcnode.store.files import locked
from qcnode.store.spool import Spool
from qcnode.store.tables import (
    DeliveryRow,
    InstanceRow,
    ObjectRow,
    ReportRow,
    ReviewState,
    SegmentRow,
    SeriesRow,
    StudyRow,
)

log = logging.getLogger(__name__)

_DAY_S = 86_400
_STUDIES_AT_A_TIME = 50

_OF_STUDY = SeriesRow.study_id == StudyRow.id
_AWAITS_REVIEW = exists().where(_OF_STUDY, SeriesRow.review == ReviewState.OPEN)
_BUSY = (
    StudyRow.due_at.is_not(None)
    | exists().where(_OF_STUDY, SeriesRow.due_at.is_not(None))
    | exists().where(
        ReportRow.study_id == StudyRow.id,
        ObjectRow.report_id == ReportRow.id,
        DeliveryRow.object_uid == ObjectRow.uid,
        DeliveryRow.due_at.is_not(None) | DeliveryRow.ask_at.is_not(None),
    )
)


def pause(settings: Settings, *, wait: bool = True) -> AbstractContextManager[None]:
    return locked(settings.data_dir / "locks" / "retention", wait=wait)


class Retention:
    def __init__(self, settings: Settings, database: Database, spool: Spool) -> None:
        self._settings, self._database, self._spool = settings, database, spool

    def run(self) -> None:
        """By age. Then, while space is short, the oldest, and last those that await review."""
        storage = self._settings.storage
        with suppress(BlockingIOError), pause(self._settings, wait=False):
            while self._free(self._older(storage.keep_days) & ~_AWAITS_REVIEW):
                pass
            while self._free(self._older(max(storage.review_days, storage.keep_days))):
                pass
            spare = self._older(storage.least_days)
            for condition in (spare & ~_AWAITS_REVIEW, spare):
                while self._spool.free_bytes < storage.free_below_gb * 1e9 and self._free(
                    condition, 5
                ):
                    pass
            self._sweep()
            for upload in self._settings.data_dir.glob("uploads/*"):  # left by a crash
                with suppress(FileNotFoundError):
                    if upload.stat().st_mtime < self._spool.now() - _DAY_S:
                        shutil.rmtree(upload)

    def _older(self, days: float) -> ColumnElement[bool]:
        return StudyRow.last_arrival_at < self._spool.now() - days * _DAY_S

    def _free(self, condition: ColumnElement[bool], count: int = _STUDIES_AT_A_TIME) -> bool:
        oldest = (
            select(StudyRow.id)
            .where(StudyRow.kept, condition, ~_BUSY)
            .order_by(StudyRow.last_arrival_at)
        )
        with self._database.write() as session:
            if not (studies := session.scalars(oldest.limit(count)).all()):
                return False
            theirs = InstanceRow.series_id.in_(
                select(SeriesRow.id).where(SeriesRow.study_id.in_(studies))
            )
            segments = session.scalars(select(InstanceRow.segment).where(theirs).distinct()).all()
            session.execute(delete(InstanceRow).where(theirs))
            session.execute(update(StudyRow).where(StudyRow.id.in_(studies)).values(kept=False))
            session.execute(
                update(SeriesRow).where(SeriesRow.study_id.in_(studies)).values(joint=False)
            )
            session.execute(
                update(SegmentRow).where(SegmentRow.name.in_(segments)).values(thinned=True)
            )
            # A verdict builds on the SR. What no archive has got is the only copy.
            delivered = (
                select(ObjectRow)
                .join(ReportRow)
                .where(
                    ReportRow.study_id.in_(studies),
                    ObjectRow.kind != ObjectKind.REPORT,
                    ObjectRow.deliveries.any(),
                )
            )
            for row in session.scalars(delivered):
                if row.path:
                    (self._settings.results_dir / row.path).unlink(missing_ok=True)
                row.path = None
        log.info("freed the images of %d studies", len(studies))
        self._sweep()
        return True

    def _sweep(self) -> None:
        """Move what is still needed out of thinned segments, and delete those."""
        in_use = exists().where(InstanceRow.segment == SegmentRow.name)
        at_work = in_use.where(
            SeriesRow.id == InstanceRow.series_id,
            StudyRow.id == SeriesRow.study_id,
            SeriesRow.due_at.is_not(None) | StudyRow.due_at.is_not(None),
        )
        with self._database.read() as session:
            spent = select(SegmentRow.name).where(SegmentRow.finished, SegmentRow.thinned | ~in_use)
            names = session.scalars(spent.where(~at_work).order_by(in_use)).all()
            known = set(session.scalars(select(SegmentRow.name)))
        for orphan in self._spool.folder.glob("*.kept"):  # of a move that broke off
            if orphan.name not in known:
                orphan.unlink()
        for name in names:
            if self._vacate(name, at_work):
                (self._spool.folder / name).unlink(missing_ok=True)
                with self._database.write() as session:
                    session.execute(delete(SegmentRow).filter_by(name=name))

    def _vacate(self, name: str, at_work: ColumnElement[bool]) -> bool:
        with self._database.read() as session:
            rows = session.scalars(
                select(InstanceRow).filter_by(segment=name).order_by(InstanceRow.offset)
            ).all()
        if not rows:
            return True
        new, offsets = self._spool.extract(name, [(row.offset, row.length) for row in rows])
        with self._database.write() as session:
            if session.scalar(
                select(at_work).select_from(SegmentRow).where(SegmentRow.name == name)
            ):
                return False
            session.add(SegmentRow(name=new, indexed_to=0, finished=True))
            session.flush()
            moved = [
                {"id": row.id, "segment": new, "offset": at}
                for row, at in zip(rows, offsets, strict=True)
            ]
            session.execute(update(InstanceRow), moved)
        return True
