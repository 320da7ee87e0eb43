import time

import pydicom
from sqlalchemy import select

from qcnode.pipeline import delivery, schedule
from qcnode.pipeline.context import Context
from qcnode.pipeline.indexing import Indexer
from qcnode.pipeline.workflows import run_step
from qcnode.settings import Settings
from qcnode.store.status import read_status
from qcnode.store.tables import ObjectRow, ReportRow, SeriesRow


class Pipeline:
    """The worker's steps, run by hand against a clock that moves only when told to."""

    def __init__(self, folder, **settings):
        self.time = float(int(time.time()))
        self.context = Context.open(Settings(data_dir=folder, **settings), lambda: self.time)
        self.restart(after_crash=False)

    def restart(self, *, after_crash):
        self.indexer = Indexer(self.context)
        schedule.resume(self.context, after_crash=after_crash)

    def receive(self, paths):
        for path in paths:
            uid = pydicom.filereader.read_file_meta_info(path).MediaStorageSOPInstanceUID
            self.receive_bytes(path.read_bytes(), uid)

    def receive_bytes(self, content, uid):
        draft = self.context.spool.draft("MR1", uid)
        draft.write(content)
        draft.commit()

    def due(self):
        while (horizon := self.indexer.catch_up()) < self.time:
            pass
        return schedule.due_jobs(self.context, horizon)

    def wait(self, seconds):
        self.time += seconds
        while jobs := self.due():
            for job in jobs:
                run_step(self.context, job)
        delivery.take_answers(self.context)
        for name in schedule.due_destinations(self.context):
            delivery.deliver(self.context, name)

    def rows(self, table=SeriesRow):
        with self.context.database.read() as session:
            return session.scalars(select(table).order_by(*table.__table__.primary_key)).all()

    def status(self):
        return read_status(self.context.settings)

    def objects(self, kind="report"):
        with self.context.database.read() as session:
            rows = session.scalars(
                select(ObjectRow).filter_by(kind=kind).join(ReportRow).order_by(ReportRow.id)
            )
            return [pydicom.dcmread(self.context.settings.results_dir / row.path) for row in rows]
