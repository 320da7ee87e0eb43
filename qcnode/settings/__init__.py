"""`config.toml` and the environment, validated."""

import tomllib
from pathlib import Path
from typing import Any

import pydantic
from pydantic import BaseModel
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict

from qcnode.domain.errors import SettingsError
from qcnode.settings.analysis import Checks, Ignore, Renal, Reports, SeriesTiming, StudyTiming
from qcnode.settings.operation import Audit, DatabaseServer, Review, Storage, Web
from qcnode.settings.peers import Destination, Dicom, Peer

DEFAULT_FILE = Path("config.toml")
# What each pattern asks for, by how it starts.
_FORMS = {
    "http": "this is an http:// or https:// address, with no password in it",
    "postgres": "this is a postgresql:// address",
    "[^@": "this is an e-mail address",
    "": "an AE title has only ASCII characters, and no backslash",
}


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
    ignore: tuple[Ignore, ...] = ()
    destinations: tuple[Destination, ...] = ()
    archives: tuple[Peer, ...] = ()
    database: DatabaseServer = DatabaseServer()
    storage: Storage = Storage()
    review: Review = Review()
    audit: Audit = Audit()

    @property
    def results_dir(self) -> Path:
        return self.data_dir / "results"

    @property
    def audits_dir(self) -> Path:
        return self.data_dir / "audits"

    @property
    def learnt_dir(self) -> Path:
        return self.data_dir / "models"

    @pydantic.field_validator("destinations", "archives")
    @classmethod
    def _distinct_names(cls, peers: tuple[Peer, ...]) -> tuple[Peer, ...]:
        if len({one.name for one in peers}) < len(peers):
            raise ValueError("each needs a name of its own")
        return peers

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
    anchored: Settings = _anchored(settings, source.absolute().parent)
    return anchored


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


def _anchored(value: Any, folder: Path) -> Any:
    if isinstance(value, BaseModel):
        return value.model_copy(update={key: _anchored(one, folder) for key, one in value})
    if isinstance(value, tuple):
        return tuple(_anchored(one, folder) for one in value)
    return folder / value.expanduser() if isinstance(value, Path) else value


def _key(location: tuple[int | str, ...]) -> str:
    return "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in location)[
        1:
    ]


def _complaint(kind: str, message: str) -> str:
    plainer = {
        "extra_forbidden": "there is no such setting",
        "tuple_type": "this is a list: put its heading in double brackets, or its value in []",
    }
    if kind == "string_pattern_mismatch":
        return next(form for start, form in _FORMS.items() if f"'^{start}" in message)
    return plainer.get(kind, message.removeprefix("Value error, "))
