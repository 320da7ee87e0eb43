import errno
import io
import struct
from contextlib import suppress

import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pynetdicom.dsutils import decode, encode

from qcnode.network import receiver as receiver_module
from qcnode.network.dimse import ProtocolError
from qcnode.network.receiver import Receiver, Terms

MR = "1.2.840.10008.5.1.4.1.1.4"
TERMS = Terms(
    caller="MR1", storage_contexts={1: (MR.encode(), b"1.2.840.10008.1.2")}, largest_pdu=0
)


class Memory:
    """A spool, and its one draft at a time."""

    def __init__(self, fails_in=None):
        self.kept, self.discarded, self._fails_in = [], 0, fails_in

    def _step(self, name):
        if name == self._fails_in:
            raise OSError(errno.ENOSPC, "No space left on device")

    def draft(self, caller, instance_uid):
        self._step("draft")
        self._data = b""
        return self

    def write(self, data):
        self._step("write")
        self._data += data

    def commit(self):
        self._step("commit")
        self.kept.append(self._data)

    def discard(self):
        self.discarded += 1


def command(field=0x0001, class_uid=MR, instance_uid="1.2.3", data_set=0x0001):
    dataset = pydicom.Dataset()
    dataset.AffectedSOPClassUID, dataset.AffectedSOPInstanceUID = class_uid, instance_uid
    dataset.CommandField, dataset.MessageID, dataset.CommandDataSetType = field, 7, data_set
    return encode(dataset, True, True)


def pdu(*values, context=1):
    body = b"".join(
        struct.pack(">IBB", len(data) + 2, context, flags) + data for flags, data in values
    )
    return struct.pack(">BxI", 4, len(body)) + body


def receive(stream, spool, step=None):
    answers = []
    receiver = Receiver(spool, lambda: TERMS, answers.append)
    for start in range(0, len(stream), step or len(stream)):
        receiver.feed(memoryview(stream)[start : start + (step or len(stream))])
    return receiver, [decode(io.BytesIO(answer[12:]), True, True).Status for answer in answers]


@given(st.integers(0, 60), st.integers(0, 30), st.integers(1, 200), st.booleans())
def test_any_fragmentation_gives_the_same_file(in_command, in_data, step, one_pdu):
    dataset = pydicom.Dataset()
    dataset.PatientID = "a patient"
    asked, data = command(), encode(dataset, True, True)
    values = [
        (1, asked[:in_command]),
        (3, asked[in_command:]),
        (0, data[:in_data]),
        (2, data[in_data:]),
    ]
    spool = Memory()
    _, statuses = receive(
        (pdu(*values) if one_pdu else b"".join(map(pdu, values))) * 2, spool, step
    )
    assert statuses == [0, 0]
    assert spool.kept[0] == spool.kept[1]
    stored = pydicom.dcmread(io.BytesIO(spool.kept[0]))
    assert (stored.PatientID, stored.file_meta.MediaStorageSOPInstanceUID) == ("a patient", "1.2.3")


def test_other_messages_are_left_for_pynetdicom():
    echo, release = pdu((3, command(0x0030, data_set=0x0101))), b"\x05\0\0\0\0\x04\0\0\0\0"
    receiver, statuses = receive(echo + pdu((3, command()), (2, b"xx")) + release, Memory())
    assert (receiver.for_pynetdicom, statuses) == (echo + release, [0])


@pytest.mark.parametrize(
    ("stream", "fails_in", "status"),
    [
        (pdu((3, command(class_uid="1.2.4")), (2, b"xx")), None, 0x0122),
        (pdu((3, command()), (2, b"xx"), context=9), None, 0x0122),
        (pdu((3, command(instance_uid="")), (2, b"xx")), None, 0x0117),
        (pdu((3, command(data_set=0x0101))), None, 0xC000),
        *((pdu((3, command()), (2, b"xx")), step, 0xA700) for step in ("draft", "write", "commit")),
    ],
)
def test_what_is_not_stored_gets_no_success(stream, fails_in, status):
    spool = Memory(fails_in)
    assert receive(stream * 2, spool)[1] == [status, status]
    assert not spool.kept


def test_an_object_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(receiver_module, "MAX_OBJECT_BYTES", 10)
    assert receive(pdu((3, command()), (0, bytes(8)), (2, bytes(8))), Memory())[1] == [0xA700]


def test_an_unfinished_object_is_discarded():
    spool = Memory()
    receiver, statuses = receive(pdu((3, command()), (0, b"half")), spool)
    receiver.close()
    assert (statuses, spool.kept, spool.discarded) == ([], [], 1)


@pytest.mark.parametrize(
    "stream",
    [
        b"GET / HTTP/1.1\r\n",
        b"\x01\0\xff\xff\xff\xff",
        struct.pack(">BxIIBB", 4, 6, 100, 1, 3),
        pdu((3, command()), (3, command())),
        pdu((3, b"\0\0\0")),
        pdu((1, bytes(600_000))) * 2,
    ],
    ids=["http", "huge request", "value past its pdu", "command in data", "short", "endless"],
)
def test_a_broken_stream_ends_the_association(stream):
    with pytest.raises(ProtocolError):
        receive(stream, Memory())


@given(st.lists(st.tuples(st.integers(0, 120), st.integers(0, 255)), min_size=1, max_size=4))
def test_damage_never_gets_success_without_a_stored_object(changes):
    stream = bytearray(pdu((3, command()), (2, b"some data")) * 2)
    for position, byte in changes:
        stream[position] = byte
    spool, answers = Memory(), []
    with suppress(ProtocolError):
        Receiver(spool, lambda: TERMS, answers.append).feed(memoryview(stream))
    success = struct.pack("<HHIH", 0, 0x0900, 2, 0)
    assert sum(success in answer for answer in answers) == len(spool.kept)
