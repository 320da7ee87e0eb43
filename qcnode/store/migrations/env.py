"""Alembic's entry point. `Database.migrate` hands it a connection."""

from alembic import context

from qcnode.store.tables import Row

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=Row.metadata,
    render_as_batch=True,
)
with context.begin_transaction():
    context.run_migrations()
