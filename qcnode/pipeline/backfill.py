"""Pulling past studies from an archive: one at a time, behind live work, and never twice."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import date
from functools import partial
from pathlib import Path

from sqlalchemy import func, select

from qcnode.domain.errors import PeerError
from qcnode.network import query
from qcnode.pipeline.context import Context
from qcnode.pipeline.intake import take_dataset
from qcnode.settings.peers import Peer
from qcnode.spreadsheets import read_table
from qcnode.store.tables import BackfillRow, SeriesRow, StudyRow

_BACKLOG = 40
_GIVE_UP_AFTER = 5
_ACCESSION_COLUMNS = ("accession", "accession_number", "accessionnumber")


def by_date(days: Iterable[date]) -> list[dict[str, str]]:
    """A query for each day, since archives cut long answers short."""
    return [{"StudyDate": f"{day:%Y%m%d}"} for day in days]


def by_accession(table: Path) -> list[dict[str, str]]:
    numbers = []
    for row in read_table(
        table, {"accession"}, aliases=dict.fromkeys(_ACCESSION_COLUMNS, "accession")
    ):
        if set(row["accession"]) & set("*?\\") or "E+" in row["accession"].upper():
            raise row.fault(
                "this is no accession number: has a spreadsheet turned it into a number?"
            )
        numbers.append(row["accession"])
    return [{"AccessionNumber": number} for number in dict.fromkeys(numbers) if number]


@dataclass(frozen=True, kw_only=True)
class Backfill:
    context: Context
    archive: Peer
    move: bool = False
    pause_s: float = 0
    wait: Callable[[float], object] = time.sleep

    def find(self, queries: Iterable[dict[str, str]]) -> list[str]:
        """The studies that have yet to be pulled."""
        ae_title = self.context.settings.dicom.ae_title
        found = [
            uid for keys in queries for uid in query.find_studies(ae_title, self.archive, keys)
        ]
        with self.context.database.read() as session:
            done = set(
                session.scalars(select(BackfillRow.study_uid).filter_by(archive=self.archive.name))
            )
        return [uid for uid in dict.fromkeys(found) if uid not in done]

    def pull(self, studies: Iterable[str]) -> Iterator[tuple[str, str | None]]:
        """Each study, with why it failed if it did."""
        failures = 0
        for study_uid in studies:
            while self._is_busy():
                self.wait(1)
            try:
                self._pull(study_uid)
                failures = 0
                yield study_uid, None
            except PeerError as error:
                if (failures := failures + 1) == _GIVE_UP_AFTER:
                    raise
                yield study_uid, str(error)
            self.wait(self.pause_s)

    def _is_busy(self) -> bool:
        waiting = select(func.count()).where(SeriesRow.due_at.is_not(None))
        overdue = waiting.where(~SeriesRow.background, SeriesRow.due_at < self.context.now() - 2)
        with self.context.database.read() as session:
            return bool(session.scalar(overdue)) or (session.scalar(waiting) or 0) > _BACKLOG

    def _pull(self, study_uid: str) -> None:
        context, ae_title = self.context, self.context.settings.dicom.ae_title
        with context.database.write() as session:
            if not session.scalar(select(StudyRow.id).filter_by(uid=study_uid)):
                session.add(StudyRow(uid=study_uid, last_arrival_at=context.now(), backfilled=True))
        if self.move and not self.archive.url:
            query.move(ae_title, self.archive, study_uid)
        else:
            query.get(
                ae_title,
                self.archive,
                study_uid,
                partial(take_dataset, context.spool, self.archive.ae_title),
            )
        with context.database.write() as session:
            session.merge(BackfillRow(archive=self.archive.name, study_uid=study_uid))
