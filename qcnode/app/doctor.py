"""Checking all that a node needs, and saying how to mend what is wrong."""

import shutil
import ssl
import stat
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from qcnode.analyses import prepare
from qcnode.analyses.site import Site
from qcnode.domain.errors import PeerError, QcnodeError
from qcnode.network import sender, tls
from qcnode.settings import Settings
from qcnode.settings.peers import DicomTls, Peer
from qcnode.store.database import Database
from qcnode.store.status import read_status

_EXPIRY_DAYS = 30


@dataclass(frozen=True)
class Diagnosis:
    subject: str
    sound: bool
    text: str


def examine(settings: Settings) -> Iterator[Diagnosis]:
    checks: dict[str, Callable[[], str]] = {
        "data folder": partial(_folder, settings),
        "database": partial(_database, settings),
        "models": partial(_models, settings),
    }
    if settings.dicom.tls:
        checks["DICOM certificate"] = partial(_certificate, settings.dicom.tls)
    if settings.web.certificate and settings.web.key:
        checks["web certificate"] = partial(
            _certificate, DicomTls(certificate=settings.web.certificate, key=settings.web.key)
        )
    checks["node"] = partial(_node, settings)
    for peer in (*settings.destinations, *settings.archives):
        checks[f"peer {peer.name}"] = partial(_peer, settings, peer)
    yield Diagnosis(
        "settings", True, "valid" + ", with no destination" * (not settings.destinations)
    )
    for subject, check in checks.items():
        try:
            yield Diagnosis(subject, True, check())
        except (QcnodeError, OSError) as error:
            yield Diagnosis(subject, False, str(error))


def _folder(settings: Settings) -> str:
    folder, storage = settings.data_dir, settings.storage
    nearest = next(one for one in (folder, *folder.parents) if one.exists())
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise QcnodeError(
            f"cannot write in {nearest} ({error.strerror}): change its owner, or data_dir"
        ) from None
    if nearest == folder and folder.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO):
        raise QcnodeError(f"others can enter {folder}: run chmod 700 on it")
    free_gb = shutil.disk_usage(nearest).free / 1e9
    if free_gb < max(storage.free_below_gb, storage.refuse_below_gb):
        effect = (
            "images are refused" if free_gb < storage.refuse_below_gb else "images are freed early"
        )
        raise QcnodeError(
            f"only {free_gb:.1f} GB are free, so {effect}: add space, or lower storage.keep_days"
        )
    return f"{free_gb:.0f} GB free"


def _database(settings: Settings) -> str:
    with closing(Database.of(settings)) as database:
        if not database.exists():
            return f"{database} will be made at the first start"
    status = read_status(settings)
    if status.misfiled:
        raise QcnodeError(
            f"{len(status.misfiled)} reports are under the wrong patient: see qcnode status"
        )
    for queue in status.deliveries:
        if queue.waiting and queue.destination not in {one.name for one in settings.destinations}:
            raise QcnodeError(
                f'{queue.waiting} objects wait for "{queue.destination}": name a destination so'
            )
    return f"{database} holds {sum(status.series.values())} series"


def _models(settings: Settings) -> str:
    prepare(site := Site.of(settings))
    return ", ".join(f"{kind} {site.models[kind].version.version}" for kind in site.models.kinds)


def _certificate(files: DicomTls) -> str:
    tls.server_context(files)
    return _expiry(files.certificate)


def _expiry(certificate: Path) -> str:
    # The standard library has no public way to read a certificate that no peer has sent.
    until = ssl._ssl._test_decode_cert(str(certificate))["notAfter"]  # type: ignore[attr-defined]
    if ssl.cert_time_to_seconds(until) < time.time() + _EXPIRY_DAYS * 86_400:
        raise QcnodeError(f"{certificate} is valid only until {until}: renew it")
    return f"valid until {until}"


def _node(settings: Settings) -> str:
    if settings.dicom.tls and settings.dicom.tls.only:
        return "not tried, since it speaks only TLS"
    try:
        sender.echo(settings.dicom.ae_title, settings.dicom.as_peer())
    except PeerError:
        return "not running"
    if max(read_status(settings).workers.values(), default=0) < time.time() - 60:
        raise QcnodeError("its port answers, but no worker of this database runs: see the log")
    return "running"


def _peer(settings: Settings, peer: Peer) -> str:
    sender.echo(settings.dicom.ae_title, peer)
    return f"{peer} answers" + (
        f", our certificate is {_expiry(peer.certificate)}" if peer.certificate else ""
    )
