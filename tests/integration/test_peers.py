"""TLS against DCMTK, and storage commitment against a scripted archive."""

import socket

import pytest
from pydicom import Dataset
from pynetdicom import AE, build_role, evt

from qcnode.app.archive import Archive, free_port
from qcnode.domain.errors import PeerError
from qcnode.network.commitment import PUSH_MODEL
from qcnode.network.listener import Listener
from qcnode.network.sender import Parcel, echo, send
from qcnode.settings.peers import Dicom, Peer
from qcnode.store.commitments import Inbox
from qcnode.store.spool import Spool
from qcnode.store.tables import DeliveryRow
from tests.support.images import write_head
from tests.support.orthanc import private_network, started
from tests.support.tools import QCNODE, eventually, run, tool


@pytest.fixture
def secure(tmp_path, certificates):
    """The TLS port of a listener that asks for client certificates, and its spool."""
    tls = certificates["ours"] | {
        "authority": certificates["authority"],
        "port": free_port(),
        "only": True,
    }
    listener = Listener(Dicom(tls=tls), spool := Spool(tmp_path / "data"))
    yield tls["port"], spool
    listener.close()
    spool.close()


def as_dcmtk(certificates, name):
    return [
        "+tls",
        certificates[name]["key"],
        certificates[name]["certificate"],
        "+cf",
        certificates["authority"],
    ]


def test_dcmtk_stores_over_tls_past_an_idle_client_but_not_as_a_stranger(
    secure, certificates, tmp_path
):
    (port, spool), paths = secure, write_head(tmp_path)
    with (
        socket.create_connection(("127.0.0.1", port)),
        socket.create_connection(("127.0.0.1", port)) as half,
    ):
        half.sendall(b"\x16")
        outcomes = [
            run(tool("storescu"), *options, "127.0.0.1", port, *paths).returncode == 0
            for options in (
                as_dcmtk(certificates, "theirs"),
                as_dcmtk(certificates, "stranger"),
                ["+tla", "-ic"],
                [],
            )
        ]
    assert outcomes == [True, False, False, False]
    assert sum(len(list(spool.records(name))) for name in spool.segments()) == 5


def test_our_sender_checks_the_peers_certificate_and_name(secure, certificates, tmp_path):
    peer = Peer(
        port=secure[0], tls=True, authority=certificates["authority"], **certificates["theirs"]
    )
    assert all(
        one.stored
        for one in send("X", peer, [Parcel.of_file(path) for path in write_head(tmp_path)])
    )
    for change in ({"authority": certificates["stranger"]["certificate"]}, {"host": "localhost"}):
        with pytest.raises(PeerError, match="certificate is not trusted"):
            echo("X", peer.model_copy(update=change))


def test_dcmtk_receives_over_tls(certificates, tmp_path):
    files = "\n".join(f'{key} = "{path}"' for key, path in certificates["ours"].items())
    (config := tmp_path / "config.toml").write_text(
        f'[[destinations]]\ntls = true\nauthority = "{certificates["authority"]}"\n{files}'
    )
    (tmp_path / "in").mkdir()
    with (
        private_network() as inside,
        started(
            *inside,
            tool("storescp"),
            *as_dcmtk(certificates, "theirs"),
            "-od",
            tmp_path / "in",
            4242,
        ),
    ):
        eventually(
            lambda: run(*inside, *QCNODE, "echo", "pacs", "--config", config).returncode == 0, 60
        )
        run(
            *inside,
            *QCNODE,
            "send",
            *write_head(tmp_path / "out"),
            "--to",
            "pacs",
            "--config",
            config,
        )
    assert len(list((tmp_path / "in").iterdir())) == 5


class Committing(Archive):
    """It takes requests for commitment, and answers when it is told to."""

    def __enter__(self):
        self.requests = []
        self.entity.add_supported_context(PUSH_MODEL)
        handlers = [(evt.EVT_C_STORE, self.on_store), (evt.EVT_N_ACTION, self._on_request)]
        self.entity.start_server(
            ("127.0.0.1", self.destination.port), block=False, evt_handlers=handlers
        )
        return self

    def _on_request(self, event):
        self.requests.append(event.action_information)
        return 0x0000, None

    def answer(self, port, *, committed, ae_title="ARCHIVE"):
        answer, entity = Dataset(), AE(ae_title)
        answer.TransactionUID = self.requests[-1].TransactionUID
        setattr(
            answer,
            "ReferencedSOPSequence" if committed else "FailedSOPSequence",
            self.requests[-1].ReferencedSOPSequence,
        )
        entity.add_requested_context(PUSH_MODEL)
        association = entity.associate(
            "127.0.0.1", port, ext_neg=[build_role(PUSH_MODEL, scp_role=True)]
        )
        if not association.is_established:
            return None
        status, _ = association.send_n_event_report(
            answer, 2 - committed, PUSH_MODEL, f"{PUSH_MODEL}.1"
        )
        association.release()
        return status.Status


def test_commitment_may_fail_or_come_late_after_a_restart(make_pipeline, tmp_path):
    with Committing() as archive:
        settings = {"destinations": [archive.destination.model_copy(update={"commitment": True})]}
        pipeline, dicom = (
            make_pipeline(**settings),
            Dicom(port=free_port(), callers=[{"ae_title": "MR1"}]),
        )
        listener = Listener(
            dicom, pipeline.context.spool, {"ARCHIVE"}, Inbox(tmp_path / "data").put
        )
        pipeline.receive(write_head(tmp_path))
        pipeline.wait(5)
        assert archive.answer(dicom.port, committed=True, ae_title="MR1") is None
        assert archive.answer(dicom.port, committed=False) == 0
        pipeline.wait(1)
        pipeline.wait(45)
        pipeline.wait(3600)
        assert (len(archive.objects), len(archive.requests)) == (2, 3)
        assert pipeline.status().deliveries[0].uncommitted == 1
        assert archive.answer(dicom.port, committed=True) == 0
        listener.close()
        restarted = make_pipeline(**settings)
        restarted.wait(1)
    assert restarted.rows(DeliveryRow)[0].committed_at
    assert restarted.status().deliveries[0].uncommitted == 0
