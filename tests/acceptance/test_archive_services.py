"""Backfill, DICOMweb, TLS, storage commitment and the doctor, against a real Orthanc."""

from pathlib import Path

from tests.support.images import edit, write_head
from tests.support.node import Node
from tests.support.orthanc import Orthanc, private_network
from tests.support.tools import eventually, run, tool, unavailable

PLUGIN = "/usr/share/orthanc/plugins/libOrthancDicomWeb.so"
SETTINGS = """
    [[destinations]]
    name = "committing"
    ae_title = "ORTHANC"
    commitment = true
    objects = ["report"]
    [[destinations]]
    name = "web"
    url = "http://127.0.0.1:8042/dicom-web"
    user = "qc"
    password = { file = "password" }
    objects = ["summary"]
    [reports]
    summary_image = "always"
"""


def test_three_ways_to_pull_and_two_to_deliver(tmp_path):
    if not Path(PLUGIN).exists():
        unavailable("orthanc-dicomweb is not installed")
    with private_network() as inside:
        node = Node(tmp_path / "node", prefix=inside, settings=SETTINGS)
        (tmp_path / "node/password").write_text("wrong\n")
        options = {
            "Plugins": [PLUGIN],
            "AuthenticationEnabled": True,
            "RegisteredUsers": {"qc": "right"},
            "DicomModalities": {"qc": ["QCNODE", "127.0.0.1", node.peer.port]},
        }
        with Orthanc(tmp_path / "orthanc", inside, **options) as orthanc, node:
            for day in (1, 2, 3, 4):
                paths = edit(
                    write_head(tmp_path / str(day), name=str(day)),
                    StudyDate=f"2026010{day}",
                    AccessionNumber=f"A{day}",
                )
                assert run(*inside, tool("storescu"), "127.0.0.1", 4242, *paths).returncode == 0
            doctor = node.qcnode("doctor")
            assert "FAILS peer web" in doctor.stdout
            assert "check its user, password or token" in doctor.stdout
            assert "ok    peer committing" in doctor.stdout
            assert "ok    node: running" in doctor.stdout
            (tmp_path / "node/password").write_text("right\n")

            (table := tmp_path / "list.csv").write_text(
                "Wanted\r\n\r\nName;Accession Number\r\nx;A3\r\ny;A9\r\n"
            )
            for arguments, said in [
                (("committing", "--since", "2026-01-01", "--until", "2026-01-01"), "1 of 1"),
                (
                    (
                        "committing",
                        "--since",
                        "2026-01-01",
                        "--until",
                        "2026-01-02",
                        "--by",
                        "move",
                    ),
                    "1 of 1",
                ),
                (("web", "--accessions", table), "1 of 1"),
                (("web", "--accessions", table), "0 of 0"),
            ]:
                done = node.qcnode("backfill", *arguments, "--pause", 0)
                assert f"Pulled {said}" in done.stdout, done.stdout + done.stderr
            eventually(
                lambda: node.settle().reports == 3 and not node.status().deliveries[0].uncommitted
            )
            assert node.status().instances == 15
            ours = sorted(
                (one.Modality, one.AccessionNumber)
                for one in orthanc.objects()
                if one.Modality != "MR"
            )
    assert ours == [(modality, f"A{day}") for modality in ("OT", "SR") for day in (1, 2, 3)]
    assert "SYNTHETIC" not in node.log.read_text()


def test_orthanc_takes_results_over_tls_and_the_doctor_sees_a_certificate_expire(
    tmp_path, certificates
):
    def files(name):
        return "\n".join(f'{key} = "{path}"' for key, path in certificates[name].items())

    settings = f"""
        [dicom.tls]\n{files("stranger")}
        [[destinations]]\ntls = true\nauthority = "{certificates["authority"]}"\n{files("ours")}
    """
    options = {
        "DicomTlsEnabled": True,
        "DicomTlsCertificate": str(certificates["theirs"]["certificate"]),
        "DicomTlsPrivateKey": str(certificates["theirs"]["key"]),
        "DicomTlsTrustedCertificates": str(certificates["authority"]),
    }
    with (
        private_network() as inside,
        Orthanc(tmp_path / "orthanc", inside, **options) as orthanc,
        Node(tmp_path / "node", prefix=inside, settings=settings) as node,
    ):
        node.qcnode("send", *write_head(tmp_path / "in"))
        node.settle()
        assert [one.Modality for one in orthanc.objects()] == ["SR"]
        doctor = node.qcnode("doctor")
    assert (doctor.returncode, "renew it" in doctor.stdout, "ok    peer pacs" in doctor.stdout) == (
        1,
        True,
        True,
    )
