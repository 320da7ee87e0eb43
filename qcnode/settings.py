"""`config.toml` and the environment, validated."""

import ipaddress
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

import pydantic
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    IPvAnyNetwork,
    StringConstraints,
    model_validator,
)
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict

from qcnode.domain.errors import SettingsError
from qcnode.domain.labelling import Scheme

DEFAULT_FILE = Path("config.toml")
S = TypeVar("S", bound=BaseModel)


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
SummaryImage = Literal["auto", "always", "never"]


def _address(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
    address = ipaddress.ip_address(text)
    return getattr(address, "ipv4_mapped", None) or address


def _is_loopback(host: str) -> bool:
    try:
        return _address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Caller(Section):
    ae_title: AeTitle
    address: IPvAnyNetwork | None = None

    def matches(self, ae_title: str, address: str) -> bool:
        from_there = self.address is None or _address(address) in self.address
        return from_there and ae_title == self.ae_title


class Dicom(Section):
    ae_title: AeTitle = "QCNODE"
    host: Name = "127.0.0.1"
    port: Port = 11112
    callers: tuple[Caller, ...] = ()

    def admits(self, ae_title: str, address: str) -> bool:
        """`qcnode echo` and `qcnode send` on this machine need no entry of their own."""
        ourselves = ae_title == self.ae_title and (_is_loopback(address) or address == self.host)
        return (
            ourselves
            or not self.callers
            or any(one.matches(ae_title, address) for one in self.callers)
        )

    @model_validator(mode="after")
    def _closed_to_strangers(self) -> Self:
        if not self.callers and not _is_loopback(self.host):
            raise ValueError(
                f'host "{self.host}" is open to the network, so name who may send: '
                'add a [[dicom.callers]] table with ae_title = "..." for each scanner'
            )
        return self


class Web(Section):
    port: Port = 8080


class SeriesTiming(Section):
    quiet_seconds: Seconds = 5
    gap_seconds: Seconds = 60


class StudyTiming(Section):
    quiet_seconds: Seconds = 120


class Reports(Section):
    summary_image: SummaryImage = "auto"
    shadow: bool = False


class Tolerances(Section):
    """How far, in percent, a parameter may lie from that of its protocol's reference."""

    repetition_ms: Percent = 20  # scanners stretch it to fit more slices
    echo_ms: Percent = 5
    inversion_ms: Percent = 2
    flip_degrees: Percent = 15  # and lower this to stay within SAR limits
    bandwidth_hz: Percent = 10
    averages: Percent = 0
    echo_train: Percent = 10
    pixel_mm: Percent = 15
    slice_mm: Percent = 5
    b_value: Percent = 5
    volumes: Percent = 0


class Checks(Section):
    rules_file: Path | None = None
    tolerance_percent: Tolerances = Tolerances()


class AslProtocol(Section):
    """Timing for the series whose description or protocol name contains `match`."""

    match: Name
    scheme: Scheme | None = None
    duration_s: Delay | None = None
    delay_s: Delay | None = None
    transit_s: Delay | None = None
    slice_s: Delay | None = None
    suppression_pulses: Annotated[int, Field(ge=0, le=12)] | None = None
    efficiency: Annotated[float, Field(gt=0, le=1)] | None = None
    difference_scale: Annotated[float, Field(gt=0)] | None = None

    @pydantic.field_validator("scheme", mode="before")
    @classmethod
    def _any_case(cls, word: object) -> object:
        return {one.upper(): one for one in Scheme}.get(str(word).upper(), word)


class Renal(Section):
    protocols: tuple[AslProtocol, ...] = ()


class Destination(Section):
    name: Name = "pacs"
    ae_title: AeTitle = "PACS"
    host: Name = "127.0.0.1"
    port: Port = 4242

    def __str__(self) -> str:
        return f"{self.ae_title}@{self.host}:{self.port}"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        extra="forbid", frozen=True, env_prefix="QCNODE_", env_nested_delimiter="__"
    )

    data_dir: Path = Path("data")
    models_dir: Path | None = None
    dicom: Dicom = Dicom()
    web: Web = Web()
    series: SeriesTiming = SeriesTiming()
    study: StudyTiming = StudyTiming()
    checks: Checks = Checks()
    renal: Renal = Renal()
    reports: Reports = Reports()
    destinations: tuple[Destination, ...] = ()

    @property
    def results_dir(self) -> Path:
        return self.data_dir / "results"

    @pydantic.field_validator("destinations")
    @classmethod
    def _distinct_names(cls, destinations: tuple[Destination, ...]) -> tuple[Destination, ...]:
        if len({one.name for one in destinations}) < len(destinations):
            raise ValueError("each destination needs a name of its own")
        return destinations

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, init_settings  # the environment overrules the file


def load_settings(file: Path | None = None) -> Settings:
    """Without a file, `config.toml` if there is one. Paths count from the file's folder."""
    source = file or DEFAULT_FILE
    values = read_toml(source) if file or source.exists() else {}
    if hidden := [key for key in values if key.startswith("_")]:  # pydantic's own options
        raise SettingsError(f"{source}: {hidden[0]}: there is no such setting")
    try:
        settings = Settings(**values)
    except pydantic.ValidationError as error:
        raise SettingsError(validation_problems(source, error)) from None
    except ValueError as error:  # an environment variable that is not the JSON it should be
        raise SettingsError(str(error)) from None
    return _anchored(settings, source.absolute().parent)


def read_toml(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(file.read_text("utf-8-sig"))
    except OSError as error:
        raise SettingsError(f"{file}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise SettingsError(f"{file} is not UTF-8 text: save it again as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise SettingsError(f"{file}: {error}") from None


def validation_problems(file: Path, error: pydantic.ValidationError) -> str:
    return "\n".join(
        f"{file}: {_key(one['loc'])}: {_complaint(one['type'], one['msg'])}"
        for one in error.errors()
    )


def _anchored(section: S, folder: Path) -> S:
    paths = {key: folder / one.expanduser() for key, one in section if isinstance(one, Path)}
    inner = {key: _anchored(one, folder) for key, one in section if isinstance(one, BaseModel)}
    return section.model_copy(update=paths | inner)


def _key(location: tuple[int | str, ...]) -> str:
    return "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in location)[
        1:
    ]


def _complaint(kind: str, message: str) -> str:
    plainer = {
        "extra_forbidden": "there is no such setting",
        "string_pattern_mismatch": "an AE title has only ASCII characters, and no backslash",
        "tuple_type": "this is a list: put its heading in double brackets, or its value in []",
    }
    return plainer.get(kind, message.removeprefix("Value error, "))
