"""Testing a peer and storing on it, by C-ECHO and C-STORE or by DICOMweb."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pydicom
from pydicom import uid
from pydicom.filereader import read_file_meta_info
from pynetdicom.association import Association
from pynetdicom.status import STORAGE_SERVICE_CLASS_STATUS, code_to_category

from qcnode.domain.errors import PeerError
from qcnode.network.association import PLAIN, Context, associate
from qcnode.network.entity import VERIFICATION
from qcnode.settings.peers import Peer, SrClass

_MAX_CONTEXTS = 120
# Our reports use nothing that the older classes lack, so they may go under any of these.
SR_CLASSES: dict[SrClass, str] = {
    "comprehensive_3d": uid.Comprehensive3DSRStorage,
    "comprehensive": uid.ComprehensiveSRStorage,
    "enhanced": uid.EnhancedSRStorage,
}


@dataclass(frozen=True)
class Parcel:
    path: Path
    class_uid: str
    transfer_syntax: str = uid.ExplicitVRLittleEndian
    sr_class: SrClass | None = None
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
        if self.sr_class is None or self.class_uid not in SR_CLASSES.values():
            return (self.class_uid,)
        return tuple(one for name, one in SR_CLASSES.items() if self.sr_class in ("auto", name))

    def read(self, class_uid: str) -> pydicom.Dataset:
        dataset = pydicom.dcmread(self.path)
        if class_uid != self.class_uid:
            _relabel(dataset, class_uid)
        return dataset

    @property
    def contexts(self) -> list[Context]:
        syntaxes = PLAIN if self.transfer_syntax in PLAIN else (self.transfer_syntax,)
        return [(class_uid, syntaxes) for class_uid in self.classes]


@dataclass(frozen=True)
class Receipt:
    stored: bool
    problem: str | None = None
    """Why not, or the warning that it was stored with."""
    class_uid: str | None = None


def echo(ae_title: str, peer: Peer) -> None:
    if peer.url:
        from qcnode.network import dicomweb  # noqa: PLC0415 (slow to import)

        dicomweb.ping(peer)
        return
    with associate(ae_title, peer, [(VERIFICATION, PLAIN)]) as association:
        if not association.is_established or association.send_c_echo().get("Status") != 0:
            raise PeerError(f"{peer} does not answer C-ECHO with Success")


def send(ae_title: str, peer: Peer, parcels: Sequence[Parcel]) -> Iterator[Receipt]:
    """One receipt for each parcel, in turn. Raises PeerError when no association can be had."""
    if peer.url:
        yield from (_post(peer, parcel) for parcel in parcels)
        return
    done = 0
    while done < len(parcels):
        contexts: dict[Context, None] = {}
        end = done
        while end < len(parcels) and len(contexts) < _MAX_CONTEXTS:
            contexts.update(dict.fromkeys(parcels[end].contexts))
            end += 1
        with associate(ae_title, peer, contexts) as association:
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
        status = association.send_c_store(parcel.read(usable[0])).get("Status")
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
    return Receipt(
        stored, f"the peer answered {status:04X}: {meaning}" if status else None, usable[0]
    )


def _post(peer: Peer, parcel: Parcel) -> Receipt:
    from qcnode.network import dicomweb  # noqa: PLC0415 (slow to import)

    problem = None
    for class_uid in parcel.classes:
        try:
            dicomweb.store(peer, parcel.read(class_uid))
            return Receipt(True, None, class_uid)
        except dicomweb.RefusedError as error:
            problem = str(error)
        except OSError as error:
            problem = f"the file cannot be read: {error.strerror}"
    return Receipt(False, problem)


def _relabel(report: pydicom.Dataset, class_uid: str) -> None:
    report.SOPClassUID = report.file_meta.MediaStorageSOPClassUID = uid.UID(class_uid)
    for study in report.get("PredecessorDocumentsSequence", ()):
        for series in study.ReferencedSeriesSequence:
            for predecessor in series.ReferencedSOPSequence:
                predecessor.ReferencedSOPClassUID = class_uid
