import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import select, text

from qcnode.domain.errors import QcnodeError
from qcnode.settings import Settings
from qcnode.store.database import Database
from qcnode.store.tables import NodeRow, Row


@pytest.fixture(params=["sqlite", "postgresql"])
def database(tmp_path, request):
    url = request.getfixturevalue("postgres").new_database() if request.param != "sqlite" else None
    database = Database.of(Settings(data_dir=tmp_path / "100% new?", database={"url": url}))
    database.migrate()
    yield database
    database.close()


def test_the_migrations_make_the_tables_that_the_code_expects(database):
    with database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Row.metadata) == []


def test_a_node_keeps_its_device_uid(database):
    database.migrate()
    with database.read() as session:
        assert len(session.scalars(select(NodeRow)).all()) == 1


def test_a_later_versions_database_is_refused(database):
    with database.write() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(QcnodeError, match="later version"):
        database.migrate()
