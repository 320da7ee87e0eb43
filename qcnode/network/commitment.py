"""Asking an archive for storage commitment, and hearing its answer (PS3.4, Annex J)."""

import time
from collections.abc import Callable, Mapping

from pydicom import Dataset
from pynetdicom import evt

from qcnode.domain.commitment import Answer
from qcnode.domain.errors import PeerError
from qcnode.network.association import PLAIN, associate
from qcnode.settings.peers import Peer

PUSH_MODEL = "1.2.840.10008.1.20.1"
_WELL_KNOWN_INSTANCE = "1.2.840.10008.1.20.1.1"
_SAME_ASSOCIATION_S = 0.5


def ask(
    ae_title: str,
    peer: Peer,
    transaction_uid: str,
    classes: Mapping[str, str],
    keep: Callable[[Answer], None],
) -> None:
    """`classes` is by SOP Instance UID. Most archives answer later, through the listener."""
    request = Dataset()
    request.TransactionUID = transaction_uid
    request.ReferencedSOPSequence = [Dataset() for _ in classes]
    for item, (instance_uid, class_uid) in zip(
        request.ReferencedSOPSequence, classes.items(), strict=True
    ):
        item.ReferencedSOPClassUID, item.ReferencedSOPInstanceUID = class_uid, instance_uid
    handlers = [(evt.EVT_N_EVENT_REPORT, on_answer, [keep])]
    with associate(ae_title, peer, [(PUSH_MODEL, PLAIN)], handlers=handlers) as association:
        if not association.is_established:
            raise PeerError(f"{peer} does not offer storage commitment")
        status, _ = association.send_n_action(request, 1, PUSH_MODEL, _WELL_KNOWN_INSTANCE)
        if status.get("Status") != 0:
            raise PeerError(f"{peer} refuses the request for storage commitment")
        time.sleep(_SAME_ASSOCIATION_S)


def on_answer(event: evt.Event, keep: Callable[[Answer], None]) -> tuple[int, None]:
    information = event.event_information
    committed, failed = (
        [str(item.ReferencedSOPInstanceUID) for item in information.get(keyword, ())]
        for keyword in ("ReferencedSOPSequence", "FailedSOPSequence")
    )
    keep(Answer(str(information.TransactionUID), committed, failed))
    return 0x0000, None
