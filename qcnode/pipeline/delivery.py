"""The step that sends a destination what is due. Nothing is ever given up on."""

import logging

from sqlalchemy import select, update
from sqlalchemy.orm import joinedload

from qcnode.domain.errors import PeerError
from qcnode.network.sender import Parcel, Receipt, send
from qcnode.pipeline.context import Context
from qcnode.store.tables import DeliveryRow

log = logging.getLogger(__name__)

_BATCH = 50
_LONGEST_PAUSE_S = 45  # with a connection's timeout, still one try a minute


def deliver(context: Context, name: str) -> None:
    settings = context.settings
    peer = next((one for one in settings.destinations if one.name == name), None)
    if peer is None or settings.reports.shadow:  # the step outlived a change of settings
        return
    started_at = context.now()
    is_due = (DeliveryRow.destination == name, DeliveryRow.due_at <= started_at)
    with context.database.read() as session:
        due = select(DeliveryRow).where(*is_due).order_by(DeliveryRow.id).limit(_BATCH)
        rows = session.scalars(due.options(joinedload(DeliveryRow.object))).all()
    parcels = [
        Parcel(settings.results_dir / row.object.path, row.object.class_uid, ours=True)
        for row in rows
    ]

    def note(receipt: Receipt, attempts: int, *which: object) -> None:
        retry_at = max(
            started_at + min(2 ** min(attempts, 10), _LONGEST_PAUSE_S), context.now() + 1
        )
        with context.database.write() as session:
            session.execute(
                update(DeliveryRow)
                .where(*which)  # type: ignore[arg-type]
                .values(
                    attempts=DeliveryRow.attempts + 1,
                    problem=receipt.problem,
                    due_at=None if receipt.stored else retry_at,
                    delivered_at=context.now() if receipt.stored else None,
                )
            )

    try:
        for receipt, row in zip(send(settings.dicom.ae_title, peer, parcels), rows, strict=True):
            note(receipt, row.attempts, DeliveryRow.id == row.id)
            if receipt.problem and receipt.problem != row.problem:
                log.warning("%s, object %s: %s", name, row.object_uid, receipt.problem)
    except PeerError as error:
        note(Receipt(False, str(error)), rows[0].attempts, *is_due)
        if str(error) != rows[0].problem:
            log.warning("%s: %s. Its results wait, and will be tried again", name, error)
