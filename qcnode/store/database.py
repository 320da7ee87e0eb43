"""Opening the database, and bringing its tables up to date.

Transactions that write take turns, on PostgreSQL as on SQLite, so each sees all earlier ones.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from sqlalchemy import URL, Connection, create_engine, event, inspect, make_url, select
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from qcnode.domain.errors import QcnodeError
from qcnode.domain.identity import random_uid
from qcnode.settings import Settings
from qcnode.store.files import locked
from qcnode.store.tables import NodeRow

FILE = "qcnode.sqlite"
_WRITERS_LOCK = 0x71636E6F
# A host that vanishes within a transaction must not keep the others from writing.
_SERVER_OPTIONS = {
    "connect_timeout": 10,
    "options": "-c idle_in_transaction_session_timeout=120000",
}


class Database:
    def __init__(self, data_dir: Path, server: URL | None = None) -> None:
        self._folder, self.server = data_dir, server
        self.engine = create_engine(
            server or URL.create("sqlite", database=str(data_dir / FILE)),
            connect_args=_SERVER_OPTIONS if server else {"timeout": 60},
            pool_pre_ping=bool(server),
            hide_parameters=True,  # they would put patient data into error messages
        )
        if not server:
            event.listen(self.engine, "connect", _configure)
        event.listen(self.engine, "begin", _begin_on_server if server else _begin)
        self._writer = self.engine.execution_options(writes=True)

    @classmethod
    def of(cls, settings: Settings) -> Self:
        if not (url := settings.database.url):
            return cls(settings.data_dir)
        password = settings.database.password.read() if settings.database.password else None
        return cls(settings.data_dir, make_url(url).set("postgresql+psycopg", password=password))

    def __str__(self) -> str:
        return str(self.server.set("postgresql") if self.server else self._folder / FILE)

    def read(self) -> Session:
        return Session(self.engine, expire_on_commit=False)

    @contextmanager
    def write(self) -> Iterator[Session]:
        with Session(self._writer, expire_on_commit=False) as session, session.begin():
            yield session

    def exists(self) -> bool:
        with self._explained():
            there = self.server or (self._folder / FILE).exists()
            return bool(there) and inspect(self.engine).has_table(NodeRow.__tablename__)

    def migrate(self) -> None:
        from alembic import command, config, util  # noqa: PLC0415 (slow, and only `serve` needs it)

        # SQLite does not wait for another process that is just creating its file.
        with (
            locked(self._folder / "locks" / "migration"),
            self._explained(),
            self.write() as session,
        ):
            alembic = config.Config(attributes={"connection": session.connection()})
            alembic.set_main_option("script_location", "qcnode.store:migrations")
            try:
                command.upgrade(alembic, "head")
            except util.CommandError as error:
                raise QcnodeError(f"{self} was written by a later version of qcnode") from error
            if session.scalar(select(NodeRow)) is None:
                session.add(NodeRow(device_uid=random_uid(), created_at=time.time()))

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OperationalError as error:
            raise QcnodeError(f"cannot use the database {self}: {error.orig}") from None


def _configure(connection: Any, _record: object) -> None:
    connection.isolation_level = None  # `_begin` starts transactions, not the driver
    for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON"):
        connection.execute(f"PRAGMA {pragma}")


def _begin(connection: Connection) -> None:
    # A transaction that reads first and locks later fails at once if another has written meanwhile.
    writes = connection.get_execution_options().get("writes")
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")


def _begin_on_server(connection: Connection) -> None:
    if connection.get_execution_options().get("writes"):
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_WRITERS_LOCK})")
    else:
        connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
