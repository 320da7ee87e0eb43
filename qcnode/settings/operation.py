"""Storage, the web application and the audit."""

import re
from datetime import time
from pathlib import Path
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    Field,
    IPvAnyNetwork,
    StringConstraints,
    field_validator,
    model_validator,
)

from qcnode.domain.vocabulary import Privilege
from qcnode.settings.fields import Amount, Name, Percent, Port, Secret, Section, Url, is_loopback

VIEWER_FIELDS = ("study_uid", "series_uid", "accession", "patient_id")
Address = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[^@\s]+@[^@\s]+$")]


class DatabaseServer(Section):
    url: Annotated[str, StringConstraints(pattern=r"^postgres(ql)?://")] | None = None
    password: Secret | None = None
    takeover_seconds: Annotated[Amount, Field(ge=5)] = 30


class Storage(Section):
    refuse_below_gb: Amount = 0.5
    free_below_gb: Amount = 10
    keep_days: Amount = 14
    review_days: Amount = 90
    least_days: Amount = 7
    """Even a lack of space frees nothing younger."""


class Web(Section):
    enabled: bool = True
    host: Name = "127.0.0.1"
    port: Port = 8080
    url: Annotated[Url, AfterValidator(lambda url: url.rstrip("/"))] | None = None
    """As users reach it, for links in audits that leave the node."""
    certificate: Path | None = None
    key: Path | None = None
    proxies: tuple[IPvAnyNetwork, ...] = ()
    user_header: Name | None = None
    default_role: Privilege | None = None
    login_hours: Annotated[Amount, Field(gt=0)] = 10
    upload_mb: Annotated[int, Field(ge=1)] = 4096

    @model_validator(mode="after")
    def _protected(self) -> Self:
        if bool(self.certificate) != bool(self.key):
            raise ValueError("certificate and key go together")
        if not (is_loopback(self.host) or self.certificate or self.proxies):
            raise ValueError(
                f'host "{self.host}" is open to the network, so give a certificate and key for '
                "HTTPS, or name the proxies that provide it"
            )
        if self.user_header and not self.proxies:
            raise ValueError("user_header is believed only from proxies, so name them")
        return self


class Review(Section):
    sample_percent: Annotated[Percent, Field(le=100)] = 2
    organization: Annotated[Name, Field(max_length=64)] = "Radiology"
    viewer_url: str | None = None

    @field_validator("viewer_url")
    @classmethod
    def _a_link(cls, url: str) -> str:
        bare = re.sub(rf"\{{({'|'.join(VIEWER_FIELDS)})\}}", "", url)
        if re.search("[{}]", bare) or not re.match(
            r"(?!javascript|data)[a-z][a-z0-9+.-]*:", url, re.IGNORECASE
        ):
            raise ValueError(
                f"this is a URL, with only these in braces: {', '.join(VIEWER_FIELDS)}"
            )
        return url


class Email(Section):
    host: Name
    port: Port = 587
    security: Literal["starttls", "tls", "none"] = "starttls"
    sender: Address
    recipients: Annotated[tuple[Address, ...], Field(min_length=1)]
    user: Name | None = None
    password: Secret | None = None


class Webhook(Section):
    url: Url
    token: Secret | None = None


class Audit(Section):
    at: time = time(2)
    timezone: ZoneInfo | None = None
    """None is the system's."""
    email: Email | None = None
    webhook: Webhook | None = None
