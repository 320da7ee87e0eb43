"""Opening the database, and bringing its tables up to date."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, create_engine, event, select
from sqlalchemy.orm import Session

from qcnode.domain.errors import QcnodeError
from qcnode.domain.identity import random_uid
from qcnode.store.files import make_folder
from qcnode.store.tables import NodeRow


class Database:
    def __init__(self, data_dir: Path) -> None:
        self.path = data_dir / "qcnode.sqlite"
        self.engine = create_engine(
            URL.create("sqlite", database=str(self.path)),
            connect_args={"timeout": 60},
            hide_parameters=True,  # they would put patient data into error messages
        )
        event.listen(self.engine, "connect", _configure)
        event.listen(self.engine, "begin", _begin)
        self._writer = self.engine.execution_options(writes=True)

    def read(self) -> Session:
        return Session(self.engine, expire_on_commit=False)

    @contextmanager
    def write(self) -> Iterator[Session]:
        with Session(self._writer, expire_on_commit=False) as session, session.begin():
            yield session

    def migrate(self) -> None:
        from alembic import command, config, util  # noqa: PLC0415 (slow, and only `serve` needs it)

        make_folder(self.path.parent)
        with self.write() as session:
            alembic = config.Config(attributes={"connection": session.connection()})
            alembic.set_main_option("script_location", "qcnode.store:migrations")
            try:
                command.upgrade(alembic, "head")
            except util.CommandError as error:
                raise QcnodeError(
                    f"{self.path} was written by a later version of qcnode"
                ) from error
            if session.scalar(select(NodeRow)) is None:
                session.add(NodeRow(device_uid=random_uid()))

    def close(self) -> None:
        self.engine.dispose()


def _configure(connection: Any, _record: object) -> None:
    connection.isolation_level = None  # `_begin` starts transactions, not the driver
    for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON"):
        connection.execute(f"PRAGMA {pragma}")


def _begin(connection: Connection) -> None:
    # A transaction that reads first and locks later fails at once if another has written meanwhile.
    writes = connection.get_execution_options().get("writes")
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")
