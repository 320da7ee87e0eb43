"""Opening an association, with plain words for each way in which that fails."""

import socket
import ssl
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from pydicom import uid
from pynetdicom import build_role, evt
from pynetdicom.association import Association

from qcnode.domain.errors import PeerError
from qcnode.network.entity import application_entity
from qcnode.network.tls import client_context
from qcnode.settings.peers import Peer

PLAIN = (uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian)
_CONNECT_S = 10

Context = tuple[str, Sequence[str]]


@contextmanager
def associate(
    ae_title: str,
    peer: Peer,
    contexts: Iterable[Context],
    *,
    serving: Iterable[str] = (),
    handlers: Sequence[Any] = (),
    answer_s: float = 30,
) -> Iterator[Association]:
    """`serving` are the SOP classes that the peer may send on it."""
    entity = application_entity(ae_title)
    entity.connection_timeout = entity.acse_timeout = _CONNECT_S
    entity.dimse_timeout = entity.network_timeout = answer_s
    for class_uid, syntaxes in contexts:
        entity.add_requested_context(class_uid, list(syntaxes))
    connected: list[socket.socket] = []

    def on_connect(event: evt.Event) -> None:
        assert event.assoc.dul.socket and event.assoc.dul.socket.socket
        connected.append(event.assoc.dul.socket.socket)
        connected[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connected[0].settimeout(answer_s)  # or a peer that stops reading would block us for ever

    tls = (client_context(peer), peer.host) if peer.tls else None
    try:
        association = entity.associate(
            peer.host,
            peer.port,
            ae_title=peer.ae_title,
            max_pdu=1 << 17,
            ext_neg=[build_role(one, scp_role=True) for one in serving],
            tls_args=tls,
            evt_handlers=[(evt.EVT_CONN_OPEN, on_connect), *handlers],
        )
    except (OSError, UnicodeError):
        raise PeerError(f"cannot reach {peer}: the host name is not known") from None
    if not connected:
        raise PeerError(f"cannot connect to {peer}: {_why_not(peer)}")
    if association.is_rejected:
        raise PeerError(
            f"{peer} rejects the association: check both AE titles, and that it knows {ae_title}"
        )
    if not association.is_established and not association.rejected_contexts:
        hint = "it accepts our certificate" if peer.tls else "it does not want TLS"
        raise PeerError(f"{peer} does not answer as a DICOM node: check that {hint}")
    _keep_responses(association)
    try:
        yield association
    finally:
        association.release()


def _why_not(peer: Peer) -> str:
    """pynetdicom keeps the reason to itself, so a failed handshake is tried once more."""
    try:
        if peer.tls:
            with socket.create_connection((peer.host, peer.port), 3) as plain:
                client_context(peer).wrap_socket(plain, server_hostname=peer.host).close()
    except ssl.SSLCertVerificationError as error:
        return f"its certificate is not trusted: {error.verify_message}"
    except (ssl.SSLError, ConnectionResetError):
        return "the TLS handshake fails: check that this is its TLS port"
    except OSError:
        pass
    return "check its host and port, and that it is running"


def _keep_responses(association: Association) -> None:
    """On a busy machine pynetdicom's own thread now and then takes a quick peer's response for a
    request and drops it, and the sender waits until its timeout. Put it back instead."""
    serve = association._serve_request

    def put_back(msg: Any, context_id: int) -> None:
        if msg.is_valid_response:
            association.dimse.msg_queue.put((context_id, msg))
        else:
            serve(msg, context_id)

    association._serve_request = put_back  # type: ignore[method-assign]
