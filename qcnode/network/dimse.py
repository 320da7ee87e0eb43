"""The few messages that the receive path reads and writes by itself (PS3.7, PS3.8 and PS3.10)."""

import re
import struct
from dataclasses import dataclass
from enum import IntEnum

from qcnode.domain.identity import IMPLEMENTATION_UID

P_DATA = 0x04
PDU_HEADER = struct.Struct(">BxI")
PDV_HEADER = struct.Struct(">IBB")
COMMAND, LAST = 0b01, 0b10

_C_STORE_RQ, _C_STORE_RSP = b"\x01\x00", b"\x01\x80"
_NO_DATA_SET = b"\x01\x01"
_ELEMENT = struct.Struct("<HHI")


class ProtocolError(Exception):
    """The peer has broken the protocol so that the association cannot go on."""


class Status(IntEnum):
    SUCCESS = 0x0000
    INVALID_INSTANCE = 0x0117
    CLASS_NOT_SUPPORTED = 0x0122
    OUT_OF_RESOURCES = 0xA700
    CANNOT_UNDERSTAND = 0xC000


@dataclass(frozen=True, slots=True)
class StoreRequest:
    message_id: bytes
    class_uid: bytes
    instance_uid: bytes
    has_data: bool

    @property
    def has_usable_uid(self) -> bool:
        """Scanners and anonymisers send UIDs that break the rules, so only nonsense is refused."""
        return re.fullmatch(rb"[!-~]{1,64}", self.instance_uid) is not None


def parse_store_request(command: bytes) -> StoreRequest | None:
    """None for any other command."""
    values, position = {}, 0
    while position < len(command):
        if position + _ELEMENT.size > len(command):
            raise ProtocolError("a command is cut short")
        group, element, length = _ELEMENT.unpack_from(command, position)
        position += _ELEMENT.size + length
        if group != 0 or position > len(command):
            raise ProtocolError("a command is malformed")
        values[element] = command[position - length : position]
    if values.get(0x0100) != _C_STORE_RQ:
        return None
    if len(values.get(0x0110, b"")) != 2:
        raise ProtocolError("a C-STORE request has no message ID")
    return StoreRequest(
        message_id=values[0x0110],
        class_uid=values.get(0x0002, b"").strip(b"\0 "),
        instance_uid=values.get(0x1000, b"").strip(b"\0 "),
        has_data=values.get(0x0800) != _NO_DATA_SET,
    )


def store_response(request: StoreRequest, status: Status) -> bytes:
    values = {
        0x0002: _even(request.class_uid[:64]),
        0x0100: _C_STORE_RSP,
        0x0120: request.message_id,
        0x0800: _NO_DATA_SET,
        0x0900: status.to_bytes(2, "little"),
        0x1000: _even(request.instance_uid[:64]),
    }
    body = b"".join(
        _ELEMENT.pack(0, element, len(value)) + value for element, value in values.items()
    )
    return _ELEMENT.pack(0, 0, 4) + len(body).to_bytes(4, "little") + body


def p_data(context_id: int, flags: int, value: bytes, largest_pdu: int = 0) -> bytes:
    """`value` in as many PDUs as a peer's maximum length calls for. Zero is no maximum."""
    room = max(1, largest_pdu - PDV_HEADER.size if largest_pdu else len(value))
    pdus = []
    for start in range(0, max(1, len(value)), room):
        part = value[start : start + room]
        last = flags if start + room >= len(value) else flags & ~LAST
        pdus += [
            PDU_HEADER.pack(P_DATA, len(part) + 6),
            PDV_HEADER.pack(len(part) + 2, context_id, last),
            part,
        ]
    return b"".join(pdus)


def file_header(request: StoreRequest, transfer_syntax: bytes) -> bytes:
    """What goes before a data set to make it a DICOM file."""
    uids = {
        0x02: request.class_uid,
        0x03: request.instance_uid,
        0x10: transfer_syntax,
        0x12: IMPLEMENTATION_UID.encode(),
    }
    body = struct.pack("<HH2s2xI2s", 2, 1, b"OB", 2, b"\0\1")
    for element, value in zip(uids, map(_even, uids.values()), strict=True):
        body += struct.pack("<HH2sH", 2, element, b"UI", len(value)) + value
    return bytes(128) + b"DICM" + struct.pack("<HH2sHI", 2, 0, b"UL", 4, len(body)) + body


def _even(uid: bytes) -> bytes:
    return uid + b"\0" * (len(uid) % 2)
