"""The DICOM port, and the systems that the node talks to."""

from pathlib import Path
from typing import Literal, Self

from pydantic import IPvAnyNetwork, model_validator

from qcnode.domain.vocabulary import ObjectKind
from qcnode.settings.fields import (
    AeTitle,
    Name,
    Port,
    Secret,
    Section,
    Url,
    is_loopback,
    parse_address,
)

SrClass = Literal["auto", "comprehensive_3d", "comprehensive", "enhanced"]


class Peer(Section):
    """A DICOM node, or with `url` a DICOMweb service."""

    name: Name = "pacs"
    ae_title: AeTitle = "PACS"
    host: Name = "127.0.0.1"
    port: Port = 4242
    tls: bool = False
    url: Url | None = None
    authority: Path | None = None
    """Who signs its certificate, if the system's own authorities do not."""
    certificate: Path | None = None
    key: Path | None = None
    user: Name | None = None
    password: Secret | None = None
    token: Secret | None = None

    def __str__(self) -> str:
        return self.url or f"{self.ae_title}@{self.host}:{self.port}"

    @model_validator(mode="after")
    def _whole(self) -> Self:
        if bool(self.certificate) != bool(self.key) or bool(self.user) != bool(self.password):
            raise ValueError("certificate and key go together, and so do user and password")
        if (self.authority or self.certificate) and not (
            self.tls or (self.url or "").startswith("https")
        ):
            raise ValueError("certificates need tls = true, or an https url")
        if not self.url and (self.user or self.token):
            raise ValueError("user, password and token are only for a url")
        return self


class Caller(Section):
    ae_title: AeTitle
    address: IPvAnyNetwork | None = None

    def matches(self, ae_title: str, address: str) -> bool:
        from_there = self.address is None or parse_address(address) in self.address
        return from_there and ae_title == self.ae_title


class DicomTls(Section):
    certificate: Path
    key: Path
    authority: Path | None = None
    """With it, a caller must show a certificate that this authority has signed."""
    port: Port = 2762
    only: bool = False


class Dicom(Section):
    ae_title: AeTitle = "QCNODE"
    host: Name = "127.0.0.1"
    port: Port = 11112
    callers: tuple[Caller, ...] = ()
    tls: DicomTls | None = None

    def as_peer(self) -> Peer:
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return Peer(name="node", ae_title=self.ae_title, host=host, port=self.port)

    def admits(self, ae_title: str, address: str) -> bool:
        """`qcnode echo` and `qcnode send` on this machine need no entry of their own."""
        ourselves = ae_title == self.ae_title and (is_loopback(address) or address == self.host)
        return (
            ourselves
            or not self.callers
            or any(one.matches(ae_title, address) for one in self.callers)
        )

    @model_validator(mode="after")
    def _closed_to_strangers(self) -> Self:
        if not self.callers and not is_loopback(self.host):
            raise ValueError(
                f'host "{self.host}" is open to the network, so name who may send: '
                'add a [[dicom.callers]] table with ae_title = "..." for each scanner'
            )
        return self


class Destination(Peer):
    objects: tuple[ObjectKind, ...] = tuple(ObjectKind)
    sr_class: SrClass = "auto"
    only_flagged: bool = False
    callers: tuple[AeTitle, ...] = ()
    """It gets results only for what these have sent. None is all."""
    commitment: bool = False

    @model_validator(mode="after")
    def _can_commit(self) -> Self:
        if self.commitment and self.url:
            raise ValueError("storage commitment needs a DICOM destination, not a url")
        return self
