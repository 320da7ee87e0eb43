"""C-ECHO and C-STORE to a peer."""

import socket
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pydicom
from pydicom import uid
from pydicom.filereader import read_file_meta_info
from pynetdicom import evt
from pynetdicom.association import Association
from pynetdicom.status import STORAGE_SERVICE_CLASS_STATUS, code_to_category

from qcnode.domain.errors import PeerError
from qcnode.network.entity import application_entity
from qcnode.settings import Destination

_PLAIN = (uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian)
_MAX_CONTEXTS = 120
_CONNECT_S = 10
_ANSWER_S = 30
# Our reports use nothing that the older classes lack, so they may go under any of these.
_STAND_INS = {uid.Comprehensive3DSRStorage: (uid.ComprehensiveSRStorage, uid.EnhancedSRStorage)}

Context = tuple[str, Sequence[str]]


@dataclass(frozen=True)
class Parcel:
    path: Path
    class_uid: str
    transfer_syntax: str = uid.ExplicitVRLittleEndian
    ours: bool = False
    """Only what the node has written may be sent under another SOP class."""

    @classmethod
    def of_file(cls, path: Path) -> "Parcel | None":
        """None for what cannot be stored: another kind of file, or a DICOMDIR."""
        try:
            meta = read_file_meta_info(path)
            parcel = cls(path, meta.MediaStorageSOPClassUID, meta.TransferSyntaxUID)
        except Exception:  # noqa: BLE001 (pydicom has no one error for a damaged file)
            return None
        named = uid.UID(parcel.class_uid).is_valid and uid.UID(parcel.transfer_syntax).is_valid
        return parcel if named and parcel.class_uid != uid.MediaStorageDirectoryStorage else None

    @property
    def classes(self) -> tuple[str, ...]:
        return (self.class_uid, *(_STAND_INS.get(uid.UID(self.class_uid), ()) if self.ours else ()))

    @property
    def contexts(self) -> list[Context]:
        syntaxes = _PLAIN if self.transfer_syntax in _PLAIN else (self.transfer_syntax,)
        return [(class_uid, syntaxes) for class_uid in self.classes]


@dataclass(frozen=True)
class Receipt:
    stored: bool
    problem: str | None = None
    """Why not, or the warning that it was stored with."""


def echo(ae_title: str, peer: Destination) -> None:
    with _associate(ae_title, peer, [("1.2.840.10008.1.1", _PLAIN)]) as association:
        if not association.is_established or association.send_c_echo().get("Status") != 0:
            raise PeerError(f"{peer} does not answer C-ECHO with Success")


def send(ae_title: str, peer: Destination, parcels: Sequence[Parcel]) -> Iterator[Receipt]:
    """One receipt for each parcel, in turn. Raises PeerError when no association can be had."""
    done = 0
    while done < len(parcels):
        contexts: dict[Context, None] = {}
        end = done
        while end < len(parcels) and len(contexts) < _MAX_CONTEXTS:
            contexts.update(dict.fromkeys(parcels[end].contexts))
            end += 1
        with _associate(ae_title, peer, contexts) as association:
            for parcel in parcels[done:end]:
                yield _store(association, parcel)
                done += 1
                if association.accepted_contexts and not association.is_established:
                    break  # one object that upsets the peer must not hold up the others


def _store(association: Association, parcel: Parcel) -> Receipt:
    accepted = {
        (one.abstract_syntax, one.transfer_syntax[0]) for one in association.accepted_contexts
    }
    usable = [
        name
        for name, syntaxes in parcel.contexts
        if any((name, one) in accepted for one in syntaxes)
    ]
    if not usable:
        kind, syntax = uid.UID(parcel.class_uid).name, uid.UID(parcel.transfer_syntax).name
        return Receipt(False, f"the peer does not accept {kind} in {syntax}")
    try:
        dataset = pydicom.dcmread(parcel.path)
        if usable[0] != parcel.class_uid:
            _relabel(dataset, usable[0])
        status = association.send_c_store(dataset).get("Status")
    except OSError as error:
        return Receipt(False, f"the file cannot be read: {error.strerror}")
    except RuntimeError:  # the association has ended
        status = None
    except Exception:  # noqa: BLE001 (pydicom has no one error for a damaged file)
        return Receipt(False, "the file is damaged")
    if status is None:
        return Receipt(False, "the peer did not answer")
    meaning = STORAGE_SERVICE_CLASS_STATUS.get(status, ("", "unknown status"))[1]
    stored = code_to_category(status) in ("Success", "Warning")
    return Receipt(stored, f"the peer answered {status:04X}: {meaning}" if status else None)


def _relabel(report: pydicom.Dataset, class_uid: str) -> None:
    report.SOPClassUID = report.file_meta.MediaStorageSOPClassUID = uid.UID(class_uid)
    for study in report.get("PredecessorDocumentsSequence", ()):
        for series in study.ReferencedSeriesSequence:
            for predecessor in series.ReferencedSOPSequence:
                predecessor.ReferencedSOPClassUID = class_uid


def _keep_responses(association: Association) -> None:
    """On a busy machine pynetdicom's own thread now and then takes a quick peer's response for a
    request and drops it, and the sender waits until its timeout. Put it back instead."""

    def put_back(msg: Any, context_id: int) -> None:
        if msg.is_valid_response:
            association.dimse.msg_queue.put((context_id, msg))

    association._serve_request = put_back  # type: ignore[method-assign]


@contextmanager
def _associate(
    ae_title: str, peer: Destination, contexts: Iterable[Context]
) -> Iterator[Association]:
    entity = application_entity(ae_title)
    entity.connection_timeout = entity.acse_timeout = _CONNECT_S
    entity.dimse_timeout = entity.network_timeout = _ANSWER_S
    for class_uid, syntaxes in contexts:
        entity.add_requested_context(class_uid, list(syntaxes))
    connected: list[socket.socket] = []

    def on_connect(event: evt.Event) -> None:
        assert event.assoc.dul.socket and event.assoc.dul.socket.socket
        connected.append(event.assoc.dul.socket.socket)
        connected[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connected[0].settimeout(_ANSWER_S)  # or a peer that stops reading would block us for ever

    try:
        association = entity.associate(
            peer.host,
            peer.port,
            ae_title=peer.ae_title,
            evt_handlers=[(evt.EVT_CONN_OPEN, on_connect)],
        )
    except (OSError, UnicodeError):
        raise PeerError(f"cannot reach {peer}: the host name is not known") from None
    if not connected:
        raise PeerError(
            f"cannot connect to {peer}: check its host and port, and that it is running"
        )
    if association.is_rejected:
        raise PeerError(
            f"{peer} rejects the association: check both AE titles, and that it knows {ae_title}"
        )
    if not association.is_established and not association.rejected_contexts:
        raise PeerError(f"{peer} does not answer as a DICOM node")
    _keep_responses(association)
    try:
        yield association
    finally:
        association.release()
