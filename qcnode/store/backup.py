"""A running node's whole state as a folder, and the way back, into SQLite or PostgreSQL."""

import os
import shutil
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import delete, func, insert, select, update

from qcnode.domain.errors import QcnodeError
from qcnode.domain.identity import random_uid
from qcnode.settings import Settings
from qcnode.store import retention
from qcnode.store.database import FILE, Database
from qcnode.store.files import make_folder, write_file
from qcnode.store.tables import NodeRow, Row, SeriesRow

_FOLDERS = ("spool", "results", "audits", "models", "commitments")
_WHOLE = "backup-complete"


def back_up(settings: Settings, target: Path) -> None:
    """The tables first. Files only grow meanwhile, so they hold all that the tables name."""
    if target.exists() and any(target.iterdir()):
        raise QcnodeError(f"{target} is not empty")
    with closing(Database.of(settings)) as live, closing(Database(target)) as copy:
        if not live.exists():
            raise QcnodeError(f"no node has run on {settings.data_dir} yet")
        live.migrate()
        make_folder(target)
        with retention.pause(settings):
            copy.migrate()
            _copy_tables(live, copy)
            _copy_files(settings.data_dir, target)
    os.sync()
    write_file(target / _WHOLE, b"")


def restore(settings: Settings, source: Path) -> None:
    if not (source / _WHOLE).exists():
        raise QcnodeError(f"{source} is no backup, or one that broke off")
    with closing(Database.of(settings)) as live, TemporaryDirectory() as scratch:
        live.migrate()
        with live.read() as session:
            if session.scalar(select(SeriesRow.id).limit(1)) or any(
                settings.data_dir.glob("spool/*")
            ):
                raise QcnodeError(
                    f"{settings.data_dir} or its database is in use: restore into new ones"
                )
        shutil.copy(source / FILE, scratch)
        with closing(Database(Path(scratch))) as copy:
            copy.migrate()
            _copy_files(source, settings.data_dir)
            os.sync()
            _copy_tables(copy, live)
        with live.write() as session:  # or new reports could get UIDs that the lost node has used
            session.execute(update(NodeRow).values(device_uid=random_uid()))


def _copy_tables(source: Database, target: Database) -> None:
    tables = Row.metadata.sorted_tables
    with source.read() as reading, target.write() as writing:
        for table in reversed(tables):
            writing.execute(delete(table))
        for table in tables:
            rows = reading.execute(select(table), execution_options={"yield_per": 2000})
            for batch in rows.mappings().partitions():
                writing.execute(insert(table), [dict(row) for row in batch])
            if target.server and "id" in table.c:
                sequence = func.pg_get_serial_sequence(table.name, "id")
                writing.execute(select(func.setval(sequence, func.max(table.c.id))))


def _copy_files(source: Path, target: Path) -> None:
    for name in _FOLDERS:
        if (source / name).exists():
            unfinished = shutil.ignore_patterns("*.part", "*.new")
            shutil.copytree(source / name, target / name, ignore=unfinished, dirs_exist_ok=True)
