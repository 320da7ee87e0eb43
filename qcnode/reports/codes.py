"""Every code that a report uses. Where no standard has one, it is in our private scheme."""

from pydicom.sr.coding import Code

from qcnode.domain.results import Fault
from qcnode.domain.vocabulary import (
    UNKNOWN,
    Anatomy,
    Contrast,
    MapKind,
    Quantity,
    Severity,
    Verdict,
)

SCHEME = "99QCNODE"


def _ours(value: str, meaning: str) -> Code:
    return Code(value, SCHEME, meaning)


MRI = Code("25056-3", "LN", "MRI unspecified body region")
PROCESSING_EQUIPMENT = Code("109102", "DCM", "Processing Equipment")
QUALITY_ASSESSMENT = Code("111050", "DCM", "Quality Assessment")
QUALITY_ISSUE = Code("113010", "DCM", "Quality Issue")
COMMENT = Code("121106", "DCM", "Comment")
SEVERITY = Code("246112005", "SCT", "Severity")
STANDARD_DEVIATION = Code("386136009", "SCT", "Standard Deviation")
YES, NO = Code("373066001", "SCT", "Yes"), Code("373067005", "SCT", "No")
PERCENT = Code("%", "UCUM", "%")
MILLIMETRE = Code("mm", "UCUM", "mm")
LITRES_PER_M2 = Code("L/m2", "UCUM", "L/m2")
_FLOW_UNIT = Code("mL/(100.g)/min", "UCUM", "mL/100g/min")
UNITS = {"%": PERCENT, "L": Code("L", "UCUM", "L"), "mL/100g/min": _FLOW_UNIT}
ANATOMICAL_STRUCTURE = Code("91723000", "SCT", "Anatomical Structure")
RENAL_CORTEX = Code("50403003", "SCT", "Cortex of kidney")
SIDES = {"left": Code("7771000", "SCT", "Left"), "right": Code("24028007", "SCT", "Right")}
NEURAL_NETWORK = Code("123110", "DCM", "Artificial Intelligence")

REPORT = _ours("report", "Quality control of all series in this report")
REVIEW = _ours("review", "Review by a person")
FAULT_CONFIRMED = _ours("confirmed", "Fault confirmed")
CORRECTED = {
    head: _ours(f"{head}_review", f"{head.capitalize()} by the reviewer")
    for head in ("anatomy", "contrast")
}
STACK = _ours("stack", "Image stack")
LOWER_LIMIT = _ours("lower_95", "Lower limit of the 95% interval")
UPPER_LIMIT = _ours("upper_95", "Upper limit of the 95% interval")
UNCERTAIN = _ours("uncertain", "Flagged as uncertain")
WHOLE_RANGE = _ours("whole_range", "Whole range in view")
LENGTH_IN_VIEW = _ours("length_in_view", "Length in view")
CALIBRATED_ON = _ours("calibrated_on", "Interval calibrated on")
METHOD = _ours("method", "Quantified as")
INDEX = _ours("per_height_2", "Volume per height squared")
WITHHELD_BECAUSE = _ours("withheld", "Value withheld because of")

PREDICTION = {
    head: (
        _ours(f"{head}_header", f"{head.capitalize()} by the header"),
        _ours(f"{head}_pixels", f"{head.capitalize()} by the pixels"),
        _ours(f"{head}_sure", f"Certainty of the {head} by the pixels"),
    )
    for head in ("anatomy", "contrast")
}

VERDICTS = {
    Verdict.PASSED: Code("111237", "DCM", "Usable - Meets the quality control standard"),
    Verdict.FLAGGED: Code("111236", "DCM", "Usable - Does not meet the quality control standard"),
    Verdict.FAILED: Code("111235", "DCM", "Unusable - Quality renders image unusable"),
}
VERDICT = _ours("verdict", "Verdict")
VERDICT_WORDS = {verdict: _ours(verdict.value, verdict.capitalize()) for verdict in Verdict}
SEVERITIES = {severity: _ours(severity.value, severity.capitalize()) for severity in Severity}
FAULTS = {fault: _ours(fault.value, fault.label) for fault in Fault}

_VOLUME = Code("118565006", "SCT", "Volume")
_FLOW = Code("126390", "DCM", "Absolute Regional Blood Flow")
QUANTITIES = {
    Quantity.VISCERAL_FAT: (Code("RID50365", "RADLEX", "Visceral fat"), _VOLUME),
    Quantity.ABDOMINAL_SUBCUTANEOUS_FAT: (
        _ours("abdominal_sat", "Abdominal subcutaneous fat"),
        _VOLUME,
    ),
    Quantity.TOTAL_ADIPOSE_TISSUE: (_ours("total_adipose", "Total adipose tissue"), _VOLUME),
    Quantity.TOTAL_LEAN_TISSUE: (_ours("total_lean", "Total lean tissue"), _VOLUME),
    Quantity.THIGH_MUSCLE: (_ours("thigh_muscle", "Thigh muscle"), _VOLUME),
    Quantity.LIVER_FAT: (_ours("liver_fat", "Liver fat"), Code("129100", "DCM", "Fat fraction")),
    Quantity.RENAL_CORTEX_PERFUSION_LEFT: (_ours("left_cortex", "Left renal cortex"), _FLOW),
    Quantity.RENAL_CORTEX_PERFUSION_RIGHT: (_ours("right_cortex", "Right renal cortex"), _FLOW),
}
"""The tissue, and what is measured of it."""
MAPS = {
    MapKind.RENAL_FLOW: (_FLOW, _FLOW_UNIT),
    MapKind.RECONSTRUCTION_SD: (
        _ours("recon_sd", "SD of the reconstruction over bright tissue"),
        PERCENT,
    ),
}
"""What the values are, and their unit."""

_SNOMED_ANATOMY = {
    Anatomy.BRAIN: "12738006",
    Anatomy.NECK: "45048000",
    Anatomy.SPINE: "421060004",
    Anatomy.CHEST: "816094009",
    Anatomy.HEART: "80891009",
    Anatomy.BREAST: "76752008",
    Anatomy.ABDOMEN: "818981001",
    Anatomy.PELVIS: "816092008",
    Anatomy.SHOULDER: "16982005",
    Anatomy.ELBOW: "16953009",
    Anatomy.HAND: "85562004",
    Anatomy.HIP: "29836001",
    Anatomy.THIGH: "68367000",
    Anatomy.KNEE: "72696002",
    Anatomy.CALF: "53840002",
    Anatomy.ANKLE: "70258002",
    Anatomy.PHANTOM: "706342009",
}
LABELS: dict[str, Code] = {
    UNKNOWN: _ours(UNKNOWN, "Unknown"),
    **{name: Code(value, "SCT", name.capitalize()) for name, value in _SNOMED_ANATOMY.items()},
    **{contrast: _ours(contrast.value, contrast.value) for contrast in Contrast},
    Contrast.T1: Code("110804", "DCM", "T1 Weighted MR Signal Intensity"),
    Contrast.T2: Code("110805", "DCM", "T2 Weighted MR Signal Intensity"),
    Contrast.PD: Code("110803", "DCM", "Proton Density Weighted MR Signal Intensity"),
    Contrast.DWI: Code("113043", "DCM", "Diffusion weighted"),
    Contrast.ADC: Code("113041", "DCM", "Apparent Diffusion Coefficient"),
    Contrast.DIXON_IP: Code("129101", "DCM", "Water/fat in phase"),
    Contrast.DIXON_OP: Code("129102", "DCM", "Water/fat out of phase"),
}
