"""Holding what the pixels show against what the header claims."""

from collections.abc import Iterator

from qcnode.analyses.metadata.claims import Claim, Claims, read_claims
from qcnode.analyses.metadata.classifier import Belief, region_of
from qcnode.analyses.metadata.rules import Rules
from qcnode.domain.results import Fault, Finding, Prediction, StackResult
from qcnode.domain.stack import Stack
from qcnode.domain.vocabulary import UNKNOWN, Anatomy, Contrast, Plane, Severity
from qcnode.inference.models import Model

SUPPRESSED = Claim(label="suppressed", covers=frozenset({"suppressed"}), basis="")
_MISMATCHES = {"anatomy": Fault.ANATOMY_MISMATCH, "contrast": Fault.CONTRAST_MISMATCH}
# Fat is judged only on the kinds of image for which the model has seen it both ways.
_SHOWS_FAT = {Contrast.T1, Contrast.T1C, Contrast.T2, Contrast.PD, Contrast.STIR}


def compare(
    model: Model, rules: Rules, stack: Stack, belief: Belief | None, *, localizer: bool
) -> tuple[StackResult, list[Finding]]:
    """`belief` is None for a stack with nothing to look at."""
    trusted = belief if belief and belief.familiar else None
    seen = trusted.best("anatomy") if trusted else UNKNOWN
    claims = read_claims(rules, stack.acquisition, stack.typical_volume.b_value, seen)
    geometry = stack.geometry
    row_mm, column_mm, slice_mm = (round(spacing, 4) for spacing in geometry.spacing_mm)
    result = StackResult(
        shape=geometry.shape,
        spacing_mm=(row_mm, column_mm, slice_mm),
        volumes=len(stack.volumes),
        anatomy=_predict(model, "anatomy", claims.anatomy, trusted),
        contrast=_predict(model, "contrast", claims.contrast, trusted),
        plane=_predict(
            model, "plane", Claim(label=geometry.plane, covers=frozenset(), basis=""), trusted
        ),
    )

    faults = list(_faults(model, result, claims, trusted))
    if belief and not trusted:
        message = (
            "The pixels look like no MR image that the model has learnt from, "
            "so anatomy and contrast were not checked."
        )
        faults.append((Fault.UNFAMILIAR_IMAGE, message))
    phantom = Anatomy.PHANTOM in (seen, result.anatomy.header)
    # The encoder has learnt from magnitude images of people. Of anything else it can only remark.
    # Of ASL and T1 maps it has seen none outside the brain.
    unlearnt = (
        stack.acquisition.asl_role
        and result.anatomy.header != Anatomy.BRAIN
        and stack.geometry.plane is Plane.CORONAL
    )
    remark = localizer or phantom or unlearnt or not stack.acquisition.magnitude
    severity = Severity.INFO if remark else Severity.WARNING
    return result, [Finding(fault, severity, message) for fault, message in faults]


def is_ruled_out(model: Model, head: str, claim: Claim, belief: Belief) -> bool:
    """A class that the model has hardly seen is never ruled out: it would not know it."""
    if claim.label is not None and claim.label not in model.description["recognised"][head]:
        return False
    agreement = sum(belief.probabilities[head][label] for label in claim.covers)
    thresholds = model.description["ruled_out_below"][head]
    return bool(agreement < thresholds[region_of(belief.best("anatomy"))])


def _predict(model: Model, head: str, claim: Claim | None, belief: Belief | None) -> Prediction:
    header = claim.label if claim else None
    if belief is None:
        return Prediction(header=header, predicted=UNKNOWN, confidence=0)
    odds = belief.probabilities[head]
    best, *others = sorted(odds, key=odds.__getitem__, reverse=True)
    return Prediction(
        header=header,
        predicted=best,
        confidence=round(odds[best], 4),
        agreement=round(sum(odds[one] for one in sorted(claim.covers)), 4)
        if claim and claim.covers
        else None,
        runners_up={one: round(odds[one], 4) for one in others[:2]},
        mismatch=head in _MISMATCHES
        and claim is not None
        and is_ruled_out(model, head, claim, belief),
    )


def _faults(
    model: Model, result: StackResult, claims: Claims, belief: Belief | None
) -> Iterator[tuple[Fault, str]]:
    for head, one in (("anatomy", result.anatomy), ("contrast", result.contrast)):
        if one.mismatch:
            shown = f"{one.predicted} ({_sure(one.confidence)})"
            yield (
                _MISMATCHES[head],
                f"The header says {claims.by_head[head]}, but the pixels show {shown}.",
            )
    if claims.contradiction:
        yield Fault.HEADER_CONTRADICTION, f"The header says {claims.contradiction}."

    contrast = result.contrast
    if contrast.mismatch and (contrast.header, contrast.predicted) == (Contrast.FLAIR, Contrast.T2):
        yield (
            Fault.SUPPRESSION_MISSING,
            "The header promises fluid suppression, but fluid is bright.",
        )
    judged = contrast.header in _SHOWS_FAT and result.anatomy.predicted != Anatomy.BRAIN
    if (
        belief
        and judged
        and claims.fat_suppressed
        and is_ruled_out(model, "fat", SUPPRESSED, belief)
    ):
        sure = _sure(belief.probabilities["fat"]["bright"])
        yield (
            Fault.SUPPRESSION_MISSING,
            f"The header promises fat suppression, but fat is bright ({sure}).",
        )


def _sure(probability: float) -> str:
    return f"{min(probability, 0.99):.0%} sure"
