"""C-STORE as a machine that is fed an association's bytes. It touches no socket."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Protocol

from qcnode.network import dimse
from qcnode.network.dimse import COMMAND, LAST, PDU_HEADER, PDV_HEADER, ProtocolError, Status

log = logging.getLogger(__name__)

MAX_OBJECT_BYTES = 4 << 30
MAX_MESSAGE_BYTES = 1 << 20
"""For anything but an object's data: an association request, a command."""


class Draft(Protocol):
    def write(self, data: bytes | memoryview) -> None: ...
    def commit(self) -> None: ...
    def discard(self) -> None: ...


class Spool(Protocol):
    def draft(self, caller: str, instance_uid: str) -> Draft: ...


@dataclass(frozen=True, kw_only=True)
class Terms:
    """What an association has agreed on."""

    caller: str
    storage_contexts: Mapping[int, tuple[bytes, bytes]]
    """The SOP class and transfer syntax of each."""
    largest_pdu: int


class _Transfer:
    """One object. Once it has failed, the rest of it is dropped, and the answer says why."""

    def __init__(self, request: dimse.StoreRequest, context_id: int, terms: Terms, spool: Spool):
        self.request, self.context_id = request, context_id
        self._caller = terms.caller
        self._draft: Draft | None = None
        self._length = 0
        self._status = Status.SUCCESS
        class_uid, syntax = terms.storage_contexts.get(context_id, (None, b""))
        if request.class_uid != class_uid:
            self._fail(Status.CLASS_NOT_SUPPORTED, "its SOP class was not agreed for its context")
        elif not request.has_usable_uid:
            self._fail(Status.INVALID_INSTANCE, "its SOP instance UID is unusable")
        else:
            try:
                self._draft = spool.draft(terms.caller, request.instance_uid.decode())
                self._draft.write(dimse.file_header(request, syntax))
            except OSError as error:
                self._fail(Status.OUT_OF_RESOURCES, error.strerror)

    def write(self, data: memoryview) -> None:
        self._length += len(data)
        if self._draft and self._length > MAX_OBJECT_BYTES:
            self._fail(Status.OUT_OF_RESOURCES, f"it is larger than {MAX_OBJECT_BYTES} bytes")
        elif self._draft:
            try:
                self._draft.write(data)
            except OSError as error:
                self._fail(Status.OUT_OF_RESOURCES, error.strerror)

    def finish(self) -> Status:
        if self._draft and not self._length:
            self._fail(Status.CANNOT_UNDERSTAND, "it is empty")
        elif self._draft:
            try:
                self._draft.commit()
            except OSError as error:
                self._fail(Status.OUT_OF_RESOURCES, error.strerror)
        return self._status

    def discard(self) -> None:
        if self._draft:
            self._draft.discard()
            self._draft = None

    def _fail(self, status: Status, why: str | None) -> None:
        log.warning("refused an object from %r: %s", self._caller, why)
        self._status = status
        self.discard()


class Receiver:
    """Stores and answers what belongs to C-STORE, and leaves all else in `for_pynetdicom`.

    `terms` gives None until the association is established.
    """

    def __init__(
        self, spool: Spool, terms: Callable[[], Terms | None], send: Callable[[bytes], object]
    ):
        self.for_pynetdicom = bytearray()
        self._spool, self._terms, self._send = spool, terms, send
        self._transfer: _Transfer | None = None
        self._command = bytearray()
        self._other_data_bytes = 0
        self._pdu_left = 0
        self._context_id = self._flags = 0
        # The next `_wanted` bytes go to `_step`: whole, or piece by piece to a transfer.
        self._gathered = bytearray()
        self._step: Callable[[bytes], None] = self._pdu_header
        self._wanted = PDU_HEADER.size
        self._streaming = False

    def feed(self, data: memoryview) -> None:
        while data or not self._wanted:
            piece, data = data[: self._wanted], data[self._wanted :]
            self._wanted -= len(piece)
            if self._streaming and self._transfer:
                self._transfer.write(piece)
            else:
                self._gathered += piece
            if not self._wanted:
                whole = bytes(self._gathered)
                self._gathered.clear()
                self._step(whole)

    def close(self) -> None:
        if self._transfer:
            self._transfer.discard()
            self._transfer = None

    def _expect(
        self, count: int, step: Callable[[bytes], None], *, streaming: bool = False
    ) -> None:
        if (
            not streaming
            and count + len(self._command) + self._other_data_bytes > MAX_MESSAGE_BYTES
        ):
            raise ProtocolError(f"a message is longer than {MAX_MESSAGE_BYTES} bytes")
        self._wanted, self._step, self._streaming = count, step, streaming

    def _pdu_header(self, header: bytes) -> None:
        kind, length = PDU_HEADER.unpack(header)
        if kind == dimse.P_DATA and self._terms():
            self._pdu_left = length
            self._next_value()
        elif 1 <= kind <= 7:
            self._expect(length, lambda body: self._pass_on(header + body))
        else:
            raise ProtocolError("what it sends is not DICOM")

    def _pass_on(self, pdu: bytes) -> None:
        self.for_pynetdicom += pdu
        self._expect(PDU_HEADER.size, self._pdu_header)

    def _next_value(self) -> None:
        if self._pdu_left:
            self._expect(PDV_HEADER.size, self._value_header)
        else:
            self._expect(PDU_HEADER.size, self._pdu_header)

    def _value_header(self, header: bytes) -> None:
        length, self._context_id, self._flags = PDV_HEADER.unpack(header)
        self._pdu_left -= length + 4
        if length < 2 or self._pdu_left < 0:
            raise ProtocolError("a value does not fit its PDU")
        if self._transfer is None:
            self._expect(
                length - 2, self._command_part if self._flags & COMMAND else self._other_data
            )
        elif self._flags & COMMAND or self._context_id != self._transfer.context_id:
            raise ProtocolError("another message interrupts an object")
        else:
            self._expect(length - 2, self._object_part, streaming=True)

    def _command_part(self, part: bytes) -> None:
        self._command += part
        if self._flags & LAST:
            command = bytes(self._command)
            self._command.clear()
            if request := dimse.parse_store_request(command):
                terms = self._terms()
                assert terms is not None
                self._transfer = _Transfer(request, self._context_id, terms, self._spool)
                if not request.has_data:
                    self._answer()
            else:
                self.for_pynetdicom += dimse.p_data(self._context_id, COMMAND | LAST, command)
        self._next_value()

    def _other_data(self, part: bytes) -> None:
        self.for_pynetdicom += dimse.p_data(self._context_id, self._flags, part)
        self._other_data_bytes = 0 if self._flags & LAST else self._other_data_bytes + len(part)
        self._next_value()

    def _object_part(self, _streamed: bytes) -> None:
        if self._flags & LAST:
            self._answer()
        self._next_value()

    def _answer(self) -> None:
        transfer, self._transfer, terms = self._transfer, None, self._terms()
        assert transfer is not None and terms is not None
        response = dimse.store_response(transfer.request, transfer.finish())
        self._send(dimse.p_data(transfer.context_id, COMMAND | LAST, response, terms.largest_pdu))
