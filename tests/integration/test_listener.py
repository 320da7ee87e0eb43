import socket
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pydicom
import pytest
from pydicom import uid
from pynetdicom import AE
from pynetdicom.dimse import DIMSEServiceProvider

from qcnode.app.archive import free_port
from qcnode.domain.errors import PeerError, QcnodeError
from qcnode.network.listener import MAX_ASSOCIATIONS, Listener
from qcnode.network.sender import Parcel, echo, send
from qcnode.settings.peers import Caller, Destination, Dicom
from qcnode.store.spool import Spool
from tests.support.images import edit, uids, write_head
from tests.support.tools import run, tool


@pytest.fixture
def spool(tmp_path):
    spool = Spool(tmp_path / "data")
    yield spool
    spool.close()


@pytest.fixture
def peer(spool):
    settings = Dicom(
        port=free_port(),
        callers=[Caller(ae_title="MR1"), Caller(ae_title="FAR", address="192.0.2.1")],
    )
    listener = Listener(settings, spool)
    yield Destination(ae_title="QCNODE", port=settings.port)
    listener.close()


def stored(spool):
    for name in spool.segments():
        for record in spool.records(name):
            with record.location.open() as stream:
                yield pydicom.dcmread(stream)


def storescu(peer, *arguments):
    done = run(tool("storescu"), "-aet", "MR1", peer.host, peer.port, *arguments)
    assert done.returncode == 0, done.stderr


def test_what_dcmtk_sends_is_stored_as_it_was(peer, spool, tmp_path):
    paths = write_head(tmp_path)
    storescu(peer, "--max-send-pdu", "4096", *paths)
    assert list(stored(spool)) == [pydicom.dcmread(path) for path in paths]


def test_senders_at_the_same_time_lose_nothing(peer, spool, dixon_files):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda start: storescu(peer, *dixon_files[start::4]), range(4)))
    assert sorted(one.SOPInstanceUID for one in stored(spool)) == sorted(uids(dixon_files))


def test_a_private_class_is_stored(peer, spool, tmp_path):
    path = write_head(tmp_path)[0]
    image = pydicom.dcmread(path)
    image.SOPClassUID = "1.3.12.2.1107.5.9.1"
    image.save_as(path, enforce_file_format=True)
    assert [one.stored for one in send("MR1", peer, [Parcel.of_file(path)])] == [True]
    assert [one.SOPClassUID for one in stored(spool)] == ["1.3.12.2.1107.5.9.1"]


def test_no_sender_is_asked_to_lose_detail_and_no_query_is_accepted(peer):
    scanner = AE("MR1")
    scanner.add_requested_context(uid.MRImageStorage, [uid.JPEGBaseline8Bit, uid.JPEGLSLossless])
    scanner.add_requested_context(uid.MRImageStorage, [uid.JPEG2000])
    scanner.add_requested_context("1.2.840.10008.5.1.4.1.2.2.1")
    association = scanner.associate(peer.host, peer.port)
    accepted = [context.transfer_syntax[0] for context in association.accepted_contexts]
    association.release()
    assert accepted == [uid.JPEGLSLossless, uid.JPEG2000]


@pytest.mark.parametrize("caller", ["STRANGER", "FAR"])
def test_other_callers_are_turned_away(peer, caller):
    with pytest.raises(PeerError, match="rejects"):
        echo(caller, peer)


def test_health_checks_silence_and_nonsense_keep_no_one_out(peer):
    with ExitStack() as connections:
        for index in range(3 * MAX_ASSOCIATIONS + 9):
            client = connections.enter_context(socket.create_connection((peer.host, peer.port), 10))
            if index % 3 == 1:
                client.close()
            elif index % 3 == 2:
                client.sendall(b"GET / HTTP/1.1\r\n\r\n")
                assert client.recv(1) == b"\x07"  # A-ABORT
        assert run(tool("echoscu"), "-aet", "MR1", peer.host, peer.port).returncode == 0


def test_a_large_object_is_not_held_in_memory(peer, spool, tmp_path):
    paths = edit(write_head(tmp_path)[:1], NumberOfFrames=800, PixelData=bytes(800 << 17))
    tracemalloc.start()
    storescu(peer, *paths)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 << 20
    assert [len(one.PixelData) for one in stored(spool)] == [800 << 17]


def test_a_port_in_use_is_named(peer, spool):
    with pytest.raises(QcnodeError, match=f"cannot listen on 127.0.0.1:{peer.port}"):
        Listener(Dicom(port=peer.port), spool)


def test_a_response_that_pynetdicoms_thread_has_taken_still_reaches_the_sender(
    peer, tmp_path, monkeypatch
):
    receive = DIMSEServiceProvider.get_msg

    def lose_the_race(provider, block=False):
        if block:
            context_id, response = receive(provider, block)
            provider.assoc._serve_request(response, context_id)
        return receive(provider, False)

    monkeypatch.setattr(DIMSEServiceProvider, "get_msg", lose_the_race)
    assert [one.stored for one in send("MR1", peer, [Parcel.of_file(write_head(tmp_path)[0])])] == [
        True
    ]
