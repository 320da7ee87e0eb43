"""TLS as PS3.15's BCP 195 profile asks for it: version 1.2 or later, with peers verified."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager

from qcnode.domain.errors import SettingsError
from qcnode.settings.peers import DicomTls, Peer


def server_context(settings: DicomTls) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    with explained("dicom.tls"):
        context.load_cert_chain(settings.certificate, settings.key, password=b"")
        if settings.authority:
            context.load_verify_locations(settings.authority)
            context.verify_mode = ssl.CERT_REQUIRED
    return context


def client_context(peer: Peer) -> ssl.SSLContext:
    with explained(peer.name):
        context = ssl.create_default_context(cafile=peer.authority)
        if peer.certificate:
            context.load_cert_chain(peer.certificate, peer.key, password=b"")
    return context


@contextmanager
def explained(whose: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SettingsError(
            f"the certificates of {whose} cannot be used ({error.strerror}). They are PEM files, "
            "and the key fits its certificate and has no passphrase"
        ) from None
