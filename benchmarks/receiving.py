"""Durable receiving from storescu, with the whole node running, against a tuned Orthanc."""

import os
import statistics
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from benchmarks import inputs
from benchmarks.timing import REPEATS, seconds, spread
from qcnode.settings.peers import Peer
from tests.support.certificates import make_certificates
from tests.support.node import Node
from tests.support.orthanc import Orthanc, private_network
from tests.support.tools import eventually

TUNED = {"MaximumPduLength": 131072, "StoreMD5ForAttachments": False, "SyncStorageArea": True}


@dataclass(frozen=True)
class Case:
    images: int = 1000
    each: int = 1000
    parallel: int = 1
    nagle: bool = False
    busy: bool = False
    tls: bool = False


CASES = {
    "one association": Case(),
    "four associations": Case(each=250, parallel=4),
    "while series are being analysed": Case(busy=True),
    "TLS": Case(tls=True),
    "sender leaves Nagle on": Case(100, nagle=True),
    "one association per image": Case(50, each=1),
}


def run_all(folder):
    files = make_certificates(folder / "certificates")
    ours = files["ours"]
    secure = {
        "DicomPort": 4243,
        "HttpPort": 8043,
        "DicomTlsEnabled": True,
        "DicomTlsCertificate": str(ours["certificate"]),
        "DicomTlsPrivateKey": str(ours["key"]),
        "DicomTlsTrustedCertificates": str(files["authority"]),
    }
    tls = "\n".join(
        f'{key} = "{path}"' for key, path in (ours | {"authority": files["authority"]}).items()
    )
    keys = ["+tls", *reversed(files["theirs"].values()), "+cf", files["authority"]]
    with private_network() as inside:
        nodelay = [*inside, "env", "TCP_NODELAY=1"]
        with (
            Orthanc(folder / "orthanc", nodelay, **TUNED) as orthanc,
            Orthanc(folder / "secure", nodelay, **TUNED, **secure),
            Node(
                folder / "node", prefix=inside, quiet_seconds=2, settings=f"[dicom.tls]\n{tls}"
            ) as node,
        ):
            for name, case in CASES.items():
                peers = {"Orthanc": orthanc.destination, "qcnode": node.peer}
                peers = (
                    {"Orthanc": Peer(port=4243), "qcnode": Peer(port=2762)} if case.tls else peers
                )
                rates = {peer: [] for peer in peers}
                for repeat in range(REPEATS):
                    paths = inputs.series(folder / "images", case.images, f"{name} {repeat}")
                    os.sync()
                    for peer, address in peers.items():
                        if case.busy and peer == "qcnode":
                            _keep_busy(node, folder / "busy", nodelay, repeat)
                        took = seconds(
                            _send,
                            inside if case.nagle else nodelay,
                            address,
                            paths,
                            case,
                            keys * case.tls,
                        )
                        rates[peer].append(case.images / took)
                    assert not case.busy or node.status().series["receiving"] > 1
                    node.settle()
                ratio = statistics.median(rates["qcnode"]) / statistics.median(rates["Orthanc"])
                each = "; ".join(f"{peer} {spread(one, 0)}" for peer, one in rates.items())
                print(f"  {name}, images a second: {each}, {ratio:.1f}x", flush=True)


def _keep_busy(node, folder, prefix, repeat):
    before = node.status().reports
    paths = [
        path
        for number in range(50)
        for path in inputs.series(folder / str(number), 7, f"busy {repeat} {number}")
    ]
    inputs.store(node.peer, paths, prefix=prefix)
    eventually(lambda: node.status().reports > before)


def _send(prefix, peer, paths, case, options):
    batches = [paths[start : start + case.each] for start in range(0, len(paths), case.each)]
    with ThreadPoolExecutor(case.parallel) as pool:
        list(pool.map(lambda batch: inputs.store(peer, batch, *options, prefix=prefix), batches))
