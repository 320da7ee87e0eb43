"""The kinds of value that settings have."""

import ipaddress
import os
from pathlib import Path
from typing import Annotated, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    model_validator,
)

from qcnode.domain.errors import SettingsError


def _no_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("this is a number, not true or false")
    return value


AeTitle = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=16, pattern=r"^[ -\[\]-~]+$"),
]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=255)]
Port = Annotated[int, Field(ge=1, le=65535), BeforeValidator(_no_boolean)]
Seconds = Annotated[float, Field(ge=0, le=86_400), BeforeValidator(_no_boolean)]
Percent = Annotated[float, Field(ge=0), BeforeValidator(_no_boolean)]
Delay = Annotated[float, Field(ge=0, le=10), BeforeValidator(_no_boolean)]
Amount = Annotated[float, Field(ge=0, le=1e6), BeforeValidator(_no_boolean)]
Url = Annotated[
    str, StringConstraints(strip_whitespace=True, pattern=r"^https?://[^\s@/]+(/\S*)?$")
]


def parse_address(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
    address = ipaddress.ip_address(text)
    return getattr(address, "ipv4_mapped", None) or address


def is_loopback(host: str) -> bool:
    try:
        return parse_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Secret(Section):
    """Where a secret is kept, since the settings file is no place for one."""

    env: Name | None = None
    file: Path | None = None

    @model_validator(mode="before")
    @classmethod
    def _not_in_the_open(cls, value: object) -> object:
        if isinstance(value, str):
            raise ValueError('give a secret as { env = "NAME" } or as { file = "PATH" }')
        return value

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if (self.env is None) == (self.file is None):
            raise ValueError("a secret needs either env or file")
        return self

    def read(self) -> str:
        try:
            return (
                self.file.read_text("utf-8-sig").strip()
                if self.file
                else os.environ[self.env or ""]
            )
        except (OSError, KeyError, UnicodeDecodeError):
            raise SettingsError(f"cannot read the secret in {self.file or self.env}") from None
