"""Finding studies in an archive and pulling them, by the study root model or by DICOMweb."""

from collections.abc import Callable, Iterable, Mapping

from pydicom import Dataset, uid
from pynetdicom import AllStoragePresentationContexts, evt

from qcnode.domain.errors import PeerError
from qcnode.imaging.instance import MR_CLASSES
from qcnode.network import dicomweb
from qcnode.network.association import PLAIN, associate
from qcnode.settings.peers import Peer

FIND, MOVE, GET = (f"1.2.840.10008.5.1.4.1.2.2.{number}" for number in (1, 2, 3))
_PENDING = (0xFF00, 0xFF01)
_RETRIEVAL_S = 600
_COMPRESSED = (
    uid.JPEGLosslessSV1,
    uid.JPEGLSLossless,
    uid.JPEG2000Lossless,
    uid.JPEG2000,
    uid.RLELossless,
)

Keep = Callable[[Dataset], None]


def find_studies(ae_title: str, peer: Peer, keys: Mapping[str, str]) -> list[str]:
    """The UIDs of the MR studies that match exactly, whatever an archive takes for a wildcard."""
    keys = {**keys, "ModalitiesInStudy": "MR"}
    if peer.url:
        matches = dicomweb.find_studies(peer, keys)
    else:
        with associate(ae_title, peer, [(FIND, PLAIN)]) as association:
            if not association.is_established:
                raise PeerError(f"{peer} does not offer C-FIND")
            query = _query("STUDY", StudyInstanceUID="", **keys)
            matches = _answers(peer, "C-FIND", association.send_c_find(query, FIND))
    exact = {key: value for key, value in keys.items() if key != "ModalitiesInStudy"}
    return [
        one.StudyInstanceUID
        for one in matches
        if all(str(one.get(key, value)).strip() == value for key, value in exact.items())
    ]


def move(ae_title: str, peer: Peer, study_uid: str) -> None:
    """To the node's own listener."""
    with associate(ae_title, peer, [(MOVE, PLAIN)], answer_s=_RETRIEVAL_S) as association:
        if not association.is_established:
            raise PeerError(f"{peer} does not offer C-MOVE")
        query = _query("STUDY", StudyInstanceUID=study_uid)
        _answers(peer, "C-MOVE", association.send_c_move(query, ae_title, MOVE))


def get(ae_title: str, peer: Peer, study_uid: str, keep: Keep) -> None:
    if peer.url:
        for dataset in dicomweb.retrieve(peer, study_uid):
            keep(dataset)
        return

    def on_store(event: evt.Event) -> int:
        dataset = event.dataset
        dataset.file_meta = event.file_meta
        keep(dataset)
        return 0x0000

    classes = [*MR_CLASSES, *_beside_mr()]
    contexts = [(GET, PLAIN), *((one, PLAIN) for one in classes)]
    contexts += [(one, (syntax,)) for one in MR_CLASSES for syntax in _COMPRESSED]  # type: ignore[misc]
    handlers = [(evt.EVT_C_STORE, on_store)]
    with associate(
        ae_title, peer, contexts, serving=classes, handlers=handlers, answer_s=_RETRIEVAL_S
    ) as association:
        if not any(one.abstract_syntax == GET for one in association.accepted_contexts):
            raise PeerError(f"{peer} does not offer C-GET")
        _answers(
            peer, "C-GET", association.send_c_get(_query("STUDY", StudyInstanceUID=study_uid), GET)
        )


def _beside_mr() -> list[uid.UID]:
    """What else an MR study may hold. An archive counts each that we do not take as a failure."""
    words = (
        "MR ",
        "SR ",
        "Secondary",
        "Presentation",
        "Key",
        "Raw",
        "Segm",
        "Param",
        "PDF",
        "Spatial",
        "Real",
    )
    classes = (one.abstract_syntax for one in AllStoragePresentationContexts)
    return [
        one
        for one in classes
        if one and one not in MR_CLASSES and any(word in one.name for word in words)
    ]


def _query(level: str, **keys: str) -> Dataset:
    query = Dataset()
    query.QueryRetrieveLevel = level
    if not all(value.isascii() for value in keys.values()):
        query.SpecificCharacterSet = "ISO_IR 192"
    for keyword, value in keys.items():
        setattr(query, keyword, value)
    return query


def _answers(
    peer: Peer, service: str, responses: Iterable[tuple[Dataset, Dataset | None]]
) -> list[Dataset]:
    matches = []
    for response, match in responses:
        status = response.get("Status")
        if status in _PENDING:
            matches += [match] if match else []
        elif status != 0:
            hint = ": add this node to its known destinations" if status == 0xA801 else ""
            raise PeerError(
                f"{peer} broke off the {service}"
                if status is None
                else f"{peer} answered {service} with {status:04X}{hint}"
            )
    return matches
