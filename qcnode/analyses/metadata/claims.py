"""What a header claims about anatomy and contrast."""

import re
import tomllib
import unicodedata
from dataclasses import dataclass
from importlib.resources import files

from qcnode.domain.stack import Acquisition
from qcnode.domain.vocabulary import Anatomy, Contrast

_RULES = tomllib.loads(files(__package__).joinpath("rules.toml").read_text("utf-8"))
_CONTRAST = _RULES["contrast"]
_BARELY_DIFFUSION_WEIGHTED = 150


@dataclass(frozen=True, kw_only=True)
class Claim:
    label: str | None
    """None when the header names a region wider than any one label."""
    covers: frozenset[str]
    """Every answer that agrees with the header."""
    basis: str
    """Where the header says so."""


def claimed_anatomy(acquisition: Acquisition) -> Claim | None:
    fields = {
        "body part": acquisition.body_part,
        "description": acquisition.description,
        "protocol": acquisition.protocol,
    }
    for field, text in fields.items():
        if rules := [
            rule for rule in _RULES["anatomy"] if re.search(rule["pattern"], _words(text))
        ]:
            covers = {one for rule in rules for one in (rule.get("claim"), *rule.get("covers", ()))}
            return Claim(
                label=rules[0].get("claim"),
                covers=frozenset(covers - {None}),
                basis=f'{field} "{text}"',
            )
    return None


def claimed_contrast(
    acquisition: Acquisition, b_value: float | None, anatomy: str = Anatomy.BRAIN
) -> Claim | None:
    found = _contrast(acquisition, b_value)
    if found is None:
        return None
    label, basis = found
    if label is Contrast.T1 and _enhanced(acquisition):
        label = Contrast.T1C
    covers = contrast_covers(label, anatomy)
    if label is Contrast.DWI and b_value is not None and b_value < _BARELY_DIFFUSION_WEIGHTED:
        covers |= {Contrast.T2, Contrast.STIR, Contrast.ADC, Contrast.BOLD}
    return Claim(label=label, covers=covers, basis=basis)


def contrast_covers(label: str, anatomy: str) -> frozenset[str]:
    wider = () if anatomy == Anatomy.BRAIN else _CONTRAST["covers_outside_brain"].get(label, ())
    return frozenset({label, *_CONTRAST["covers"][label], *wider})


def _words(text: str) -> str:
    plain = unicodedata.normalize("NFKD", text.casefold()).encode("ascii", "ignore").decode()
    return re.sub(r"[^a-z0-9]+", " ", plain.replace("t2*", "t2star ").replace("+c", " ce "))


def _enhanced(acquisition: Acquisition) -> bool:
    words = _words(acquisition.description)
    if re.search(_CONTRAST["unenhanced"], words):
        return False
    return acquisition.contrast_agent or re.search(_CONTRAST["enhanced"], words) is not None


def _contrast(acquisition: Acquisition, b_value: float | None) -> tuple[Contrast, str] | None:
    if acquisition.dixon:
        return acquisition.dixon, "Dixon channel"
    # Philips gives the image type T1 to any spoiled gradient echo, and T2 to FLAIR.
    kinds = " ".join(kind for kind in acquisition.image_type[2:] if kind not in ("T1", "T2"))
    if not acquisition.magnitude or re.search(
        _CONTRAST["no_claim"], _words(f"{kinds} {acquisition.description}")
    ):
        return None

    timed = _by_timing(acquisition)
    timing = ", ".join(
        f"{name} {value:g} ms"
        for name, value in [
            ("TR", acquisition.repetition_ms),
            ("TE", acquisition.echo_ms),
            ("TI", acquisition.inversion_ms),
        ]
        if value
    )
    fields = {
        "image type": kinds,
        "description": acquisition.description,
        "protocol": acquisition.protocol,
        "sequence": acquisition.sequence_name,
    }
    for field, text in fields.items():
        named = [
            Contrast(name)
            for name, one in _CONTRAST["names"].items()
            if re.search(one, _words(text))
        ]
        if not named:
            continue
        # Names leave out an inversion pulse, and one name serves both echoes of a dual spin echo.
        inverted = named[0] is Contrast.T2 and timed in (Contrast.FLAIR, Contrast.STIR)
        if timed and (
            inverted
            or {Contrast.PD, Contrast.T2} <= {*named}
            or (named[0], timed) == (Contrast.PD, Contrast.T2)
        ):
            return timed, timing
        return named[0], f'{field} "{text}"'
    if (b_value or 0) >= _BARELY_DIFFUSION_WEIGHTED:
        return Contrast.DWI, f"b-value {b_value:g}"
    return (timed, timing) if timed else None


def _by_timing(acquisition: Acquisition) -> Contrast | None:
    """Only where the timing leaves no doubt."""
    tr, te, ti = acquisition.repetition_ms, acquisition.echo_ms, acquisition.inversion_ms or 0
    sequence = acquisition.scanning_sequence
    if not (tr and te):
        return None
    if "EP" in sequence:
        return Contrast.BOLD if "SE" not in sequence and 20 <= te <= 45 and not ti else None
    if "GR" in sequence and "SE" not in sequence:
        prepared, steep = (
            400 <= ti <= 1300,
            tr < 400 and (acquisition.flip_degrees or 0) >= 60 and tr > 50,
        )
        return Contrast.T1 if te < 8 and (prepared or steep) else None
    candidates = {
        Contrast.FLAIR: ti >= 1400 and te >= 60,
        Contrast.STIR: 100 <= ti <= 280 and tr >= 1500 and "IR" in sequence,
        Contrast.T1: te <= 30 and (500 <= ti < 1400 or (250 <= tr <= 900 and not ti)),
        Contrast.T2: te >= 70 and tr >= 1000 and ti < 300,
        Contrast.PD: te <= 45 and tr >= 1800 and ti < 300,
    }
    return next((contrast for contrast, fits in candidates.items() if fits), None)
