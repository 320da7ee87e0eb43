"""Holding what the pixels show against what the header claims."""

from qcnode.analyses.metadata.claims import Claim, claimed_anatomy, claimed_contrast
from qcnode.analyses.metadata.classifier import Belief
from qcnode.domain.results import Fault, Finding, Prediction, StackResult
from qcnode.domain.stack import Stack
from qcnode.domain.vocabulary import UNKNOWN, Anatomy, Severity
from qcnode.inference.models import Model

_FAULTS = {"anatomy": Fault.ANATOMY_MISMATCH, "contrast": Fault.CONTRAST_MISMATCH}


def compare(
    model: Model, stack: Stack, belief: Belief | None, *, localizer: bool
) -> tuple[StackResult, list[Finding]]:
    """`belief` is None for a stack with nothing to look at."""
    acquisition = stack.acquisition
    known = belief is not None and belief.familiar
    probabilities = belief.probabilities if belief and known else {}
    seen = belief.best("anatomy") if belief and known else UNKNOWN
    anatomy = claimed_anatomy(acquisition)
    claims = {
        "anatomy": anatomy,
        "contrast": claimed_contrast(acquisition, stack.typical_volume.b_value, seen),
    }
    phantom = Anatomy.PHANTOM in (seen, anatomy and anatomy.label)
    # The encoder has learnt from magnitude images of people. Of anything else it can only remark.
    severity = (
        Severity.INFO if localizer or phantom or not acquisition.magnitude else Severity.WARNING
    )

    findings, predictions = [], {}
    if not known:
        looks = (
            "are blank"
            if belief is None
            else "look like no MR image that the model has learnt from"
        )
        message = f"The pixels {looks}, so anatomy and contrast were not checked."
        findings.append(Finding(Fault.UNFAMILIAR_IMAGE, severity, message))
    for head, claim in claims.items():
        odds = probabilities.get(head) or {UNKNOWN: 0.0}
        best = max(odds, key=odds.__getitem__)
        mismatch = known and claim is not None and is_ruled_out(model, head, claim, odds)
        predictions[head] = Prediction(
            header=claim.label if claim else None,
            predicted=best,
            confidence=round(odds[best], 4),
            mismatch=mismatch,
        )
        if claim and mismatch:
            says = (
                f"says {claim.label} ({claim.basis})" if claim.label else f"has the {claim.basis}"
            )
            message = (
                f"The header {says}, but the pixels show {best} ({min(odds[best], 0.99):.0%} sure)."
            )
            findings.append(Finding(_FAULTS[head], severity, message))

    geometry = stack.geometry
    row_mm, column_mm, slice_mm = (round(spacing, 4) for spacing in geometry.spacing_mm)
    result = StackResult(
        shape=geometry.shape,
        spacing_mm=(row_mm, column_mm, slice_mm),
        volumes=len(stack.volumes),
        anatomy=predictions["anatomy"],
        contrast=predictions["contrast"],
    )
    return result, findings


def is_ruled_out(model: Model, head: str, claim: Claim, odds: dict[str, float]) -> bool:
    """A class that the model has hardly seen is never ruled out: it would not know it."""
    if claim.label is not None and claim.label not in model.description["recognised"][head]:
        return False
    return bool(
        sum(odds[label] for label in claim.covers) < model.description["ruled_out_below"][head]
    )
