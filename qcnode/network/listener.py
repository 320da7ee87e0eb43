"""The DICOM port.

pynetdicom negotiates and answers everything but C-STORE. That is served in the association's
socket, below pynetdicom's two polling loops, which cost more than all other work on an image.
"""

import logging
import select
import socket
import ssl
import threading
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any, cast

from pydicom import uid
from pynetdicom import AE, build_context, evt, sop_class
from pynetdicom.association import Association
from pynetdicom.pdu import A_ABORT_RQ
from pynetdicom.presentation import PresentationContext
from pynetdicom.service_class import NonPatientObjectStorageServiceClass as OtherStorage
from pynetdicom.service_class import ServiceClass, StorageServiceClass
from pynetdicom.transport import AssociationSocket, RequestHandler, ThreadedAssociationServer

from qcnode.domain.commitment import Answer
from qcnode.domain.errors import QcnodeError
from qcnode.network.commitment import PUSH_MODEL, on_answer
from qcnode.network.dimse import ProtocolError
from qcnode.network.entity import VERIFICATION, application_entity
from qcnode.network.receiver import Receiver, Spool, Terms
from qcnode.network.tls import server_context
from qcnode.settings.peers import Dicom

log = logging.getLogger(__name__)

MAX_ASSOCIATIONS = 64
GREETING_S = 30
IDLE_S = 300
_LINGER_MS = 20
_YOUNG_S = 0.02
_READ_BYTES = 256 << 10
_LOSSY = {
    uid.JPEGBaseline8Bit,
    uid.JPEGExtended12Bit,
    uid.JPEGLSNearLossless,
    uid.JPEG2000,
    uid.HTJ2K,
}


class Listener:
    def __init__(
        self,
        settings: Dicom,
        spool: Spool,
        committers: Collection[str] = (),
        keep_answer: Callable[[Answer], None] = lambda _: None,
    ) -> None:
        """`committers` are the AE titles that may bring answers about storage commitment."""
        self._settings, self._spool = settings, spool
        self._committers, self._keep_answer = committers, keep_answer
        self._entity: AE = application_entity(settings.ae_title)
        self._entity.add_supported_context(VERIFICATION)
        self._entity.maximum_associations = MAX_ASSOCIATIONS
        self._entity.maximum_pdu_size = 1 << 20
        self._entity.network_timeout = IDLE_S
        self._servers: list[_Server] = []
        if tls := settings.tls:
            self._listen("dicom.tls.port", tls.port, server_context(tls))
        if not (tls and tls.only):
            self._listen("dicom.port", settings.port, None)

    def _listen(self, key: str, port: int, tls: ssl.SSLContext | None) -> None:
        handlers: list[Any] = [
            (evt.EVT_REQUESTED, self._on_request),
            (evt.EVT_CONN_CLOSE, _on_close),
            (evt.EVT_N_EVENT_REPORT, on_answer, [self._keep_answer]),
        ]
        address = self._settings.host, port
        try:
            made = self._entity.make_server(
                address, evt_handlers=handlers, server_class=_Server, request_handler=_Handler
            )
        except OSError as error:
            raise QcnodeError(
                f"cannot listen on {address[0]}:{port} (dicom.host, {key}): {error.strerror}"
            ) from None
        server = cast(_Server, made)
        server.spool, server.tls = self._spool, tls
        self._servers.append(server)
        self._entity._servers.append(server)  # `start_server` would, but takes no handler class
        threading.Thread(target=server.serve_forever, args=(0.1,), name=key, daemon=True).start()

    def close(self) -> None:
        for server in self._servers:
            server.shutdown()
        for association in self._entity.active_associations:
            association.abort(block=False)

    def _on_request(self, event: evt.Event) -> None:
        association = event.assoc
        request = association.requestor.primitive
        assert request is not None
        caller, address = request.calling_ae_title, association.requestor.address
        proposed, contexts = request.presentation_context_definition_list, []
        if caller in self._committers:
            contexts.append(build_context(PUSH_MODEL))
            contexts[0].scu_role = contexts[0].scp_role = True
        if self._settings.admits(caller, address):
            contexts += _contexts(proposed)
        if not contexts:
            log.warning("turned away %r from %s: not among dicom.callers", caller, address)
            association.acse.send_reject(0x01, 0x01, 0x03)
            association.kill()
            return
        association.acceptor.supported_contexts = contexts


def _contexts(proposed: list[PresentationContext]) -> list[PresentationContext]:
    """Every storage class, private ones too, in the sender's first lossless syntax."""
    syntaxes: dict[uid.UID, dict[uid.UID, None]] = {}
    for context in proposed:
        name = context.abstract_syntax
        if name and (name == VERIFICATION or _is_storage(name)):
            syntaxes.setdefault(name, {}).update(dict.fromkeys(context.transfer_syntax))
    return [
        build_context(name, [*sorted(offered, key=_drawbacks)])
        for name, offered in syntaxes.items()
    ] or [build_context(VERIFICATION)]


def _drawbacks(syntax: uid.UID) -> tuple[bool, bool]:
    return syntax.is_private, syntax in _LOSSY


def _is_storage(class_uid: uid.UID) -> bool:
    return sop_class.uid_to_service_class(class_uid) in (
        StorageServiceClass,
        OtherStorage,
        ServiceClass,
    )


def _on_close(event: evt.Event) -> None:
    cast(_StoreSocket, event.assoc.dul.socket).receiver.close()
    if event.assoc.requestor.primitive is None:
        # Else pynetdicom would wait for a request until its timeout, and hold an association.
        event.assoc.dul.to_user_queue.put(None)  # type: ignore[arg-type]


class _Server(ThreadedAssociationServer):
    daemon_threads = True
    request_queue_size = 128
    spool: Spool
    tls: ssl.SSLContext | None

    def service_actions(self) -> None:
        """pynetdicom's would stop every transfer for a full garbage collection."""


class _Handler(RequestHandler):
    def handle(self) -> None:
        """Health checks and silent clients never get one of the associations.

        The TLS handshake is here, in the client's own thread, so that it can hold up no other.
        """
        client, tls = cast(socket.socket, self.request), cast(_Server, self.server).tls
        client.settimeout(GREETING_S)
        try:
            if client.recv(1, socket.MSG_PEEK):
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                if tls:
                    self.request = client = tls.wrap_socket(client, server_side=True)
                super().handle()
                return
        except ssl.SSLError as error:
            log.warning("no TLS connection with %s: %s", self.client_address[0], error.reason)
        except OSError:
            pass
        client.close()

    def _create_association(self) -> Association:
        association = super()._create_association()
        association.dul.event_queue.get_nowait()  # the new socket announces itself again
        association.dul.socket = _StoreSocket(
            association, cast(socket.socket, self.request), cast(_Server, self.server).spool
        )
        return association


class _StoreSocket(AssociationSocket):
    def __init__(self, association: Association, client: socket.socket, spool: Spool) -> None:
        super().__init__(association, client_socket=client)
        self.receiver = Receiver(spool, self._agreed, client.sendall)
        self._client = client
        self._buffer = memoryview(bytearray(_READ_BYTES))
        self._poll = select.poll()
        self._poll.register(client, select.POLLIN)
        self._pending = client.pending if isinstance(client, ssl.SSLSocket) else int
        self._terms: Terms | None = None
        self._ended = False
        self._young_until = time.monotonic() + _YOUNG_S

    @property
    def ready(self) -> bool:
        """Whether pynetdicom has something to read. Until there is, this serves C-STORE."""
        dul = self.assoc.dul
        # Some senders open an association for each image, and every step of that waits one pause.
        dul._run_loop_delay = 1e-5 if time.monotonic() < self._young_until else 1e-3
        linger_ms = 0
        while self.socket is not None and not (self.receiver.for_pynetdicom or self._ended):
            if not dul.to_provider_queue.empty() or not (
                self._pending() or self._poll.poll(linger_ms)
            ):
                return False
            self._read()
            if self._terms:
                dul._idle_timer.restart()
                linger_ms = _LINGER_MS
            elif not self.receiver.for_pynetdicom:
                return False  # a request that dribbles in must still run into pynetdicom's timeout
        return self.socket is not None

    def recv(self, nr_bytes: int) -> bytearray:
        """Nothing, once the connection has ended, which is how pynetdicom learns of that."""
        waiting = self.receiver.for_pynetdicom
        data = waiting[:nr_bytes]
        del waiting[:nr_bytes]
        return data

    def _read(self) -> None:
        try:
            count = self._client.recv_into(self._buffer)
            if hasattr(socket, "TCP_QUICKACK"):  # else a sender with Nagle on waits 40 ms per image
                self._client.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
            self.receiver.feed(self._buffer[:count])
            self._ended = count == 0
        except ProtocolError as error:
            log.warning("aborted an association from %s: %s", self.assoc.requestor.address, error)
            abort = A_ABORT_RQ()
            abort.source, abort.reason_diagnostic = 0x02, 0x00
            with suppress(OSError):
                self._client.sendall(abort.encode())
            self._ended = True
        except OSError:
            self._ended = True
        if self._ended:
            self.receiver.close()

    def _agreed(self) -> Terms | None:
        association = self.assoc
        if self._terms is None and association.dul.state_machine.current_state == "Sta6":
            self._terms = Terms(
                caller=association.requestor.ae_title,
                storage_contexts={
                    context.context_id: (
                        context.abstract_syntax.encode(),
                        context.transfer_syntax[0].encode(),
                    )
                    for context in association.accepted_contexts
                    if context.context_id
                    and context.abstract_syntax
                    and context.abstract_syntax not in (VERIFICATION, PUSH_MODEL)
                },
                largest_pdu=association.requestor.maximum_length or 0,
            )
        return self._terms
