"""The step that sends a destination what is due. Nothing is ever given up on."""

import logging

from sqlalchemy import ColumnElement, func, select, update
from sqlalchemy.orm import joinedload

from qcnode.domain.errors import PeerError, SettingsError
from qcnode.domain.identity import random_uid
from qcnode.network import commitment
from qcnode.network.sender import Parcel, Receipt, send
from qcnode.pipeline.context import Context
from qcnode.settings.peers import Destination
from qcnode.store.commitments import Inbox
from qcnode.store.tables import DeliveryRow

log = logging.getLogger(__name__)

_BATCH = 50
_LONGEST_PAUSE_S = 45  # with a connection's timeout, still one try a minute
_ASK_AGAIN_S = 3600


def deliver(context: Context, name: str) -> None:
    settings = context.settings
    peer = next((one for one in settings.destinations if one.name == name), None)
    if peer and not settings.reports.shadow:  # else the step has outlived a change of settings
        _send(context, peer)
        _ask_for_commitment(context, peer)


def _send(context: Context, peer: Destination) -> None:
    settings, started_at = context.settings, context.now()
    is_due = (DeliveryRow.destination == peer.name) & (DeliveryRow.due_at <= started_at)
    with context.database.read() as session:
        due = (
            select(DeliveryRow)
            .where(is_due)
            .order_by(DeliveryRow.attempts > 0, DeliveryRow.id)
            .limit(_BATCH)
        )
        rows = session.scalars(due.options(joinedload(DeliveryRow.object))).all()
    parcels = [
        Parcel(
            settings.results_dir / str(row.object.path),
            row.object.class_uid,
            sr_class=peer.sr_class,
        )
        for row in rows
    ]

    def note(receipt: Receipt, attempts: int, which: ColumnElement[bool]) -> None:
        now, pause = context.now(), min(2 ** min(attempts, 10), _LONGEST_PAUSE_S)
        _change(
            context,
            which,
            attempts=DeliveryRow.attempts + 1,
            problem=receipt.problem,
            due_at=None if receipt.stored else max(started_at + pause, now + 1),
            delivered_at=now if receipt.stored else None,
            sent_as=receipt.class_uid,
            ask_at=now if receipt.stored and peer.commitment else None,
        )

    try:
        for receipt, row in zip(send(settings.dicom.ae_title, peer, parcels), rows, strict=True):
            note(receipt, row.attempts, DeliveryRow.id == row.id)
            if receipt.problem and receipt.problem != row.problem:
                log.warning("%s, object %s: %s", peer.name, row.object_uid, receipt.problem)
    except (PeerError, SettingsError) as error:
        note(Receipt(False, str(error)), rows[0].attempts, is_due)
        if str(error) != rows[0].problem:
            log.warning("%s: %s. Its results wait, and will be tried again", peer.name, error)


def _ask_for_commitment(context: Context, peer: Destination) -> None:
    is_due = (DeliveryRow.destination == peer.name) & (DeliveryRow.ask_at <= context.now())
    with context.database.read() as session:
        classes = dict(
            session.execute(
                select(DeliveryRow.object_uid, func.coalesce(DeliveryRow.sent_as, ""))
                .where(is_due)
                .limit(10 * _BATCH)
            ).all()
        )
    asked = (DeliveryRow.destination == peer.name) & DeliveryRow.object_uid.in_(classes)
    if classes and not peer.commitment:
        _change(context, asked, ask_at=None)
    elif classes:
        transaction_uid = random_uid()  # noted first, since the answer may come at once
        _change(
            context,
            asked,
            transaction_uid=transaction_uid,
            ask_at=context.now() + _ASK_AGAIN_S,
            problem=None,
        )
        try:
            keep = Inbox(context.settings.data_dir).put
            commitment.ask(context.settings.dicom.ae_title, peer, transaction_uid, classes, keep)
        except (PeerError, SettingsError) as error:
            _change(context, asked, ask_at=context.now() + _LONGEST_PAUSE_S, problem=str(error))


def take_answers(context: Context) -> None:
    """What an archive has not committed to is sent again."""
    for answer in Inbox(context.settings.data_dir).take():
        ours, now = DeliveryRow.transaction_uid == answer.transaction_uid, context.now()
        _change(
            context,
            ours & DeliveryRow.object_uid.in_(answer.committed),
            committed_at=now,
            ask_at=None,
        )
        _change(
            context,
            ours & DeliveryRow.object_uid.in_(answer.failed),
            ask_at=None,
            delivered_at=None,
            due_at=now + _LONGEST_PAUSE_S,
            problem="the archive has not committed to it",
        )


def retry_now(context: Context, name: str) -> None:
    for column in (DeliveryRow.due_at, DeliveryRow.ask_at):
        _change(
            context,
            (DeliveryRow.destination == name) & column.is_not(None),
            **{column.key: context.now()},
        )


def _change(context: Context, which: ColumnElement[bool], **values: object) -> None:
    with context.database.write() as session:
        session.execute(update(DeliveryRow).where(which).values(**values))
