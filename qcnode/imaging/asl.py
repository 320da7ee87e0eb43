"""An image's part in arterial spin labelling, and its timing where the header can be trusted."""

import re
from contextlib import suppress

from qcnode.domain.errors import UnreadableError
from qcnode.domain.labelling import Labelling, Role, Scheme
from qcnode.imaging.tags import Key, Tags

_PHILIPS_CONTEXT = (0x2005, "PHILIPS MR IMAGING DD 005", 0x29, "CS")
_GE_TECHNIQUE = (0x0043, "GEMS_PARM_01", 0xA3, "CS")
ASL_KEYS: tuple[Key, ...] = (
    *("ASLContext", "ArterialSpinLabelingContrast", "ASLSlabSequence"),
    *("ASLBolusCutoffTimingSequence", _PHILIPS_CONTEXT, _GE_TECHNIQUE),
)

_CONTEXTS = {"CONTROL": Role.CONTROL, "LABEL": Role.LABEL, "M_ZERO_SCAN": Role.M0}
_GE_ROLES = {"PSEUDOCONTINUOUS": Role.DIFFERENCE, "CONTINUOUS": Role.M0}
_SCHEMES = {"PSEUDOCONTINUOUS": Scheme.PCASL, "CONTINUOUS": Scheme.PCASL, "PULSED": Scheme.FAIR}
_LABELLED = r"asl\b|\bp?c?asl|\bfair\b|perfusion weighted"
_BY_NAME = (
    (r"[cr]bf\b|blood flow", None),
    (r"\bt1 ?map", Role.T1_MAP),
    (r"\bm0\b|\bm ?zero", Role.M0),
    (
        rf"(?=.*({_LABELLED})).*(perfusion weighted|\bpwi?\b|delta ?m|subtr|\bdiff\b)",
        Role.DIFFERENCE,
    ),
    (rf"(?=.*({_LABELLED}))(?!.*\b(label|tag)\b).*\b(control|ctrl)\b", Role.CONTROL),
    (rf"(?=.*({_LABELLED}))(?!.*\b(control|ctrl)\b).*\b(label|tag)\b", Role.LABEL),
    (_LABELLED, Role.UNMARKED),
)


def read_role(tags: Tags, image_type: tuple[str, ...], description: str) -> Role | None:
    words = re.sub(r"[\W_]+", " ", " ".join([description, *image_type]).lower())
    named = next((role for pattern, role in _BY_NAME if re.search(pattern, words)), None)
    marked = _CONTEXTS.get(tags.text("ASLContext", _PHILIPS_CONTEXT))
    if named is Role.DIFFERENCE or re.search(_BY_NAME[0][0], words):
        return named  # what is computed from pairs inherits their context
    standard = Role.UNMARKED if tags.text("ArterialSpinLabelingContrast") else None
    return marked or _GE_ROLES.get(tags.text(_GE_TECHNIQUE)) or named or standard


def read_labelling(tags: Tags) -> Labelling | None:
    """Only from the standard's attributes, and only if all are there. Vendors' own mislead."""
    scheme = _SCHEMES.get(tags.text("ArterialSpinLabelingContrast"))
    if scheme is None:
        return None
    inner = tags.overlaid(
        [*tags.items("ASLSlabSequence"), *tags.items("ASLBolusCutoffTimingSequence")]
    )
    key = "ASLPulseTrainDuration" if scheme is Scheme.PCASL else "ASLBolusCutoffDelayTime"
    duration_ms, delays_ms = inner.number(key), tags.numbers("InversionTimes")
    with suppress(UnreadableError):
        if duration_ms and len(delays_ms) == 1 and delays_ms[0]:
            return Labelling(
                scheme=scheme, duration_s=duration_ms / 1000, delay_s=delays_ms[0] / 1000
            )
    return None
