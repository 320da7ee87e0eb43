"""What a header claims about anatomy, contrast and fat suppression."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from qcnode.analyses.metadata.rules import RegionRule, Rules, load_rules, says, words
from qcnode.analyses.metadata.timing import contrast_by_timing, timing_in_words
from qcnode.domain.stack import Acquisition
from qcnode.domain.vocabulary import Anatomy, Contrast

_BARELY_DIFFUSION_WEIGHTED = 150
# Weightings that timing can tell apart, so the name of one with the timing of another is a fault.
_TOLD_BY_TIMING = {Contrast.T1, Contrast.T2, Contrast.FLAIR}


@dataclass(frozen=True, kw_only=True)
class Claim:
    label: str | None
    """None when the header names a region wider than any one label."""
    covers: frozenset[str]
    """Every answer that agrees with the header."""
    basis: str
    """Where the header says so."""

    def __str__(self) -> str:
        return f"{self.label} ({self.basis})" if self.label else self.basis


@dataclass(frozen=True, kw_only=True)
class Claims:
    anatomy: Claim | None
    contrast: Claim | None
    fat_suppressed: bool
    contradiction: str | None

    @property
    def by_head(self) -> dict[str, Claim | None]:
        return {"anatomy": self.anatomy, "contrast": self.contrast}


def read_claims(
    rules: Rules, acquisition: Acquisition, b_value: float | None = None, seen: str = Anatomy.BRAIN
) -> Claims:
    """`seen` is the anatomy in the pixels, which decides how alike some contrasts look."""
    regions = list(_regions(rules, acquisition))
    named, timed = _named_contrast(rules, acquisition), contrast_by_timing(acquisition)
    contrast = _contrast(rules, acquisition, b_value, named, timed)

    contradiction = None
    if (
        len(regions) > 1
        and not regions[0].covers & regions[1].covers
        and Anatomy.PHANTOM not in regions[0].covers | regions[1].covers
    ):
        contradiction = f"{regions[0]}, but also {regions[1]}"
    elif contrast and timed != contrast[0] and {timed, contrast[0]} <= _TOLD_BY_TIMING:
        timing = timing_in_words(acquisition)
        contradiction = f"{contrast[0]} ({contrast[1]}), but has the timing of {timed} ({timing})"

    claim = None
    if contrast:
        label, basis = contrast
        if label is Contrast.T1 and not says(rules.unenhanced, acquisition.description):
            enhanced = acquisition.contrast_agent or says(rules.enhanced, acquisition.description)
            label = Contrast.T1C if enhanced else label
        claim = contrast_claim(rules, label, seen, basis)
        if label is Contrast.DWI and b_value is not None and b_value < _BARELY_DIFFUSION_WEIGHTED:
            like_t2 = {Contrast.T2, Contrast.STIR, Contrast.ADC, Contrast.BOLD}
            claim = replace(claim, covers=claim.covers | like_t2)
    return Claims(
        anatomy=regions[0] if regions else _region(rules.coil, "coil", acquisition.coil),
        contrast=claim,
        fat_suppressed=acquisition.fat_suppression
        or says(rules.fat_suppressed, acquisition.description)
        or (claim is not None and claim.label in (Contrast.STIR, Contrast.DIXON_W)),
        contradiction=contradiction,
    )


def contrast_claim(rules: Rules, label: Contrast, seen: str, basis: str = "") -> Claim:
    wider = () if seen == Anatomy.BRAIN else rules.covers_outside_brain.get(label, ())
    return Claim(
        label=label, covers=frozenset({label, *rules.covers.get(label, ()), *wider}), basis=basis
    )


def claim_of(head: str, label: str, anatomy: str) -> Claim:
    """What a header that simply names `label` would claim."""
    if head == "contrast":
        return contrast_claim(load_rules(), Contrast(label), anatomy)
    region = read_claims(load_rules(), Acquisition(body_part=label)).anatomy
    return region or Claim(label=label, covers=frozenset({label}), basis="")


def _regions(rules: Rules, acquisition: Acquisition) -> Iterator[Claim]:
    fields = {
        "body part": acquisition.body_part,
        "description": acquisition.description,
        "protocol": acquisition.protocol,
    }
    return filter(None, (_region(rules.anatomy, field, text) for field, text in fields.items()))


def _region(rules: Sequence[RegionRule], field: str, text: str) -> Claim | None:
    plain = words(text)
    matching = [rule for rule in rules if rule.pattern.search(plain)]
    covers = frozenset(one for rule in matching for one in (rule.claim, *rule.covers) if one)
    return (
        Claim(label=matching[0].claim, covers=covers, basis=f'{field} "{text}"') if covers else None
    )


def _kinds(acquisition: Acquisition) -> str:
    """Without T1 and T2, which Philips gives to any spoiled gradient echo and to FLAIR."""
    return " ".join(kind for kind in acquisition.image_type[2:] if kind not in ("T1", "T2"))


def _named_contrast(rules: Rules, acquisition: Acquisition) -> tuple[list[Contrast], str] | None:
    fields = {
        "image type": _kinds(acquisition),
        "description": acquisition.description,
        "protocol": acquisition.protocol,
        "sequence": acquisition.sequence_name,
    }
    for field, text in fields.items():
        plain = words(text)
        if named := [rule.claim for rule in rules.contrast if rule.pattern.search(plain)]:
            return named, f'{field} "{text}"'
    return None


def _contrast(
    rules: Rules,
    acquisition: Acquisition,
    b_value: float | None,
    named: tuple[list[Contrast], str] | None,
    timed: Contrast | None,
) -> tuple[Contrast, str] | None:
    if acquisition.dixon:
        return acquisition.dixon, "Dixon channel"
    if not acquisition.magnitude or says(
        rules.no_contrast, f"{_kinds(acquisition)} {acquisition.description}"
    ):
        return None
    if named:
        names, basis = named
        # Names leave out an inversion pulse, and one name serves both echoes of a dual spin echo.
        inverted = names[0] is Contrast.T2 and timed in (Contrast.FLAIR, Contrast.STIR)
        dual = names[0] is Contrast.PD and timed is Contrast.T2
        if not (inverted or dual):
            return names[0], basis
    elif (b_value or 0) >= _BARELY_DIFFUSION_WEIGHTED:
        return Contrast.DWI, f"b-value {b_value:g}"
    return (timed, timing_in_words(acquisition)) if timed else None
