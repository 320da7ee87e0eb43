"""The rules by which headers are read: the shipped ones, and a site's own before them."""

import re
import tomllib
import unicodedata
from functools import cache
from pathlib import Path

import pydantic

from qcnode.domain.errors import SettingsError
from qcnode.domain.vocabulary import Anatomy, Contrast
from qcnode.settings import read_toml, validation_problems
from qcnode.settings.fields import Section

Pattern = re.Pattern[str]


class RegionRule(Section):
    pattern: Pattern
    claim: Anatomy | None = None
    covers: tuple[Anatomy, ...] = ()


class ContrastRule(Section):
    pattern: Pattern
    claim: Contrast


class Rules(Section):
    anatomy: tuple[RegionRule, ...] = ()
    coil: tuple[RegionRule, ...] = ()
    contrast: tuple[ContrastRule, ...] = ()
    no_contrast: tuple[Pattern, ...] = ()
    enhanced: tuple[Pattern, ...] = ()
    unenhanced: tuple[Pattern, ...] = ()
    fat_suppressed: tuple[Pattern, ...] = ()
    covers: dict[Contrast, tuple[Contrast, ...]] = pydantic.Field(default_factory=dict)
    covers_outside_brain: dict[Contrast, tuple[Contrast, ...]] = pydantic.Field(
        default_factory=dict
    )

    def before(self, other: "Rules") -> "Rules":
        joined = {}
        for name, ours in self:
            theirs = getattr(other, name)
            if isinstance(ours, dict):
                joined[name] = {
                    key: ours.get(key, ()) + theirs.get(key, ()) for key in ours | theirs
                }
            else:
                joined[name] = ours + theirs
        return Rules.model_construct(None, **joined)


@cache
def load_rules(site_file: Path | None = None) -> Rules:
    shipped = Rules(**tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8")))
    if site_file is None:
        return shipped
    try:
        return Rules(**read_toml(site_file)).before(shipped)
    except pydantic.ValidationError as error:
        raise SettingsError(validation_problems(site_file, error)) from None


def words(text: str) -> str:
    """What patterns are searched for in: lower case, no accents, a space for punctuation."""
    decomposed = unicodedata.normalize("NFKD", text.casefold())
    plain = unicodedata.normalize("NFC", re.sub("[\u0300-\u0305\u0307-\u036f]", "", decomposed))
    return re.sub(r"[\W_]+", " ", plain.replace("t2*", "t2star ").replace("+c", " ce "))


def says(patterns: tuple[Pattern, ...], text: str) -> bool:
    return any(pattern.search(words(text)) for pattern in patterns)
