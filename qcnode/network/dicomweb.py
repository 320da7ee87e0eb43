"""A DICOMweb service as a peer: STOW-RS, QIDO-RS and WADO-RS."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import requests
from dicomweb_client.api import DICOMwebClient
from pydicom import Dataset

from qcnode.domain.errors import PeerError
from qcnode.settings.peers import Peer

logging.getLogger("dicomweb_client").propagate = False  # it quotes queries

_PAGE = 200
_TIMEOUT_S = (10, 120)


class RefusedError(PeerError):
    """The service is there, and will not take this one object."""


class _Session(requests.Session):
    def __init__(self, peer: Peer) -> None:
        super().__init__()
        # Patient data goes where the settings say: not by a proxy from the environment, or on.
        self.trust_env, self.max_redirects = False, 0
        self.verify = str(peer.authority) if peer.authority else True
        if peer.certificate:
            self.cert = str(peer.certificate), str(peer.key)
        if peer.user and peer.password:
            self.auth = peer.user, peer.password.read()
        if peer.token:
            self.headers["Authorization"] = f"Bearer {peer.token.read()}"

    def send(self, request: requests.PreparedRequest, **options: Any) -> requests.Response:
        options["timeout"] = _TIMEOUT_S
        return super().send(request, **options)


@contextmanager
def _client(peer: Peer) -> Iterator[DICOMwebClient]:
    with _Session(peer) as session:
        client = DICOMwebClient(str(peer.url).rstrip("/"), session, chunk_size=1 << 30)
        client.set_http_retry_params(retry=False)
        try:
            yield client
        except requests.HTTPError as error:
            status = error.response.status_code
            if status in (401, 403):
                raise PeerError(
                    f"{peer} answered {status}: check its user, password or token"
                ) from None
            kind = RefusedError if status in (400, 409, 413, 415) else PeerError
            raise kind(f"{peer} answered {status}") from None
        except requests.exceptions.SSLError:
            raise PeerError(f"the TLS handshake with {peer} fails: check its authority") from None
        except (OSError, ValueError):
            raise PeerError(
                f"{peer} does not answer as a DICOMweb service: check its url"
            ) from None


def ping(peer: Peer) -> None:
    with _client(peer) as client:
        client.search_for_studies(limit=1, search_filters={"StudyInstanceUID": "2.25.0"})


def store(peer: Peer, dataset: Dataset) -> None:
    with _client(peer) as client:
        answer = client.store_instances([dataset])
    if answer.get("FailedSOPSequence"):
        raise RefusedError(f"{peer} lists it as failed")


def find_studies(peer: Peer, keys: Mapping[str, str]) -> list[Dataset]:
    """A service may cut a page short, so only one with nothing new ends the search."""
    found: dict[str, Dataset] = {}
    with _client(peer) as client:
        while True:
            page = client.search_for_studies(
                limit=_PAGE, offset=len(found), search_filters=dict(keys)
            )
            studies = {one.StudyInstanceUID: one for one in map(Dataset.from_json, page)}
            if studies.keys() <= found.keys():
                break
            found |= studies
    return list(found.values())


def retrieve(peer: Peer, study_uid: str) -> Iterator[Dataset]:
    with _client(peer) as client:
        yield from client.iter_study(study_uid, media_types=(("application/dicom", "*"),))
