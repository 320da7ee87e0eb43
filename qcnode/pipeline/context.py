"""What every step of the pipeline works with."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import lru_cache

from sqlalchemy import select
from sqlalchemy.orm import Session

from qcnode.analyses.site import Site
from qcnode.domain.errors import UnreadableError
from qcnode.domain.location import Location
from qcnode.domain.series import Series, Subject
from qcnode.imaging.instance import Instance, read_instance
from qcnode.imaging.series import assemble
from qcnode.settings import Settings
from qcnode.store.database import Database
from qcnode.store.spool import Spool
from qcnode.store.tables import InstanceRow, SeriesRow

# Headers are read while a series arrives, and are still here when it is complete.
read_header = lru_cache(maxsize=8192)(read_instance)


@dataclass(frozen=True)
class Context:
    settings: Settings
    database: Database
    spool: Spool
    site: Site
    now: Callable[[], float] = field(default=time.time)
    worker: str = "worker"
    """Its name among those that share the database."""

    @classmethod
    def open(
        cls, settings: Settings, now: Callable[[], float] = time.time, worker: str = "worker"
    ) -> "Context":
        database = Database.of(settings)
        database.migrate()
        spool = Spool(settings.data_dir, now, reserve_gb=settings.storage.refuse_below_gb)
        return cls(settings, database, spool, Site.of(settings), now, worker)

    def close(self) -> None:
        self.spool.close()
        self.database.close()

    def location(self, row: InstanceRow) -> Location:
        return Location(self.spool.folder / row.segment, row.offset, row.length)

    def load_series(self, session: Session, row: SeriesRow) -> Series:
        stored = select(InstanceRow).where(InstanceRow.series_id == row.id)
        instances: list[Instance] = []
        damaged: list[str] = []
        for one in session.scalars(stored.order_by(InstanceRow.received_at, InstanceRow.id)):
            try:
                instances.append(read_header(self.location(one)))
            except UnreadableError as error:
                damaged.append(str(error))
        if not instances:
            why = tuple(damaged) or ("its images have been freed",)
            return Series(uid=row.uid, subject=Subject(study_uid=row.study.uid), damaged=why)
        series = assemble(instances)
        return replace(series, damaged=(*series.damaged, *damaged))
