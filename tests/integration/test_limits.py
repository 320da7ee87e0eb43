"""Input past a stated limit is refused, under a memory cap."""

import json
import resource
import struct

from pynetdicom import AE

from qcnode.app.archive import free_port
from qcnode.network.entity import VERIFICATION
from qcnode.network.listener import Listener
from qcnode.network.sender import Parcel, send
from qcnode.settings.peers import Dicom
from qcnode.store.spool import Spool
from tests.support.images import edit, write_head
from tests.support.tools import QCNODE, run

SEQUENCE = struct.pack("<HH2s2xI", 0x0040, 0xA730, b"SQ", 0xFFFFFFFF)
ITEM = struct.pack("<HHI", 0xFFFE, 0xE000, 0xFFFFFFFF)
ELEMENT = struct.pack("<HH2sH", 0x0041, 0x1000, b"LO", 0)


def test_check_refuses_each_in_two_gigabytes(tmp_path):
    paths = write_head(tmp_path)
    for path, hostile in zip(paths, [(SEQUENCE + ITEM) * 5000, ELEMENT * 4_000_000], strict=False):
        content = path.read_bytes()
        path.write_bytes(content[: content.index(b"\xe0\x7f\x10\x00")] + hostile)
    edit(paths[2:3], Rows=65535, Columns=65535)
    edit(paths[3:4], NumberOfFrames=10_000_000)
    done = run(
        *QCNODE,
        "check",
        tmp_path,
        "--json",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (2 << 30,) * 2),
    )
    reasons = [one["reason"] for one in json.loads(done.stdout)["unreadable"]]
    assert reasons[:2] == ["its sequences are nested too deeply", "its header is too large"]
    assert ["exceeds" in one for one in reasons[2:]] == [True, True]


def test_below_the_watermark_the_answer_is_out_of_resources(tmp_path):
    settings, spool = Dicom(port=free_port()), Spool(tmp_path, reserve_gb=1e6)
    listener = Listener(settings, spool)
    (receipt,) = send("MR1", settings.as_peer(), [Parcel.of_file(write_head(tmp_path)[0])])
    listener.close()
    spool.close()
    assert (receipt.stored, "A700" in receipt.problem) == (False, True)


def test_one_association_too_many_is_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr("qcnode.network.listener.MAX_ASSOCIATIONS", 2)
    settings, scanner = Dicom(port=free_port()), AE()
    listener = Listener(settings, Spool(tmp_path))
    scanner.add_requested_context(VERIFICATION)
    associations = [scanner.associate(settings.host, settings.port) for _ in range(3)]
    assert [one.is_rejected for one in associations] == [False, False, True]
    scanner.shutdown()
    listener.close()
