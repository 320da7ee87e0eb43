"""The words in which qcnode states its results."""

import re
from enum import StrEnum

UNKNOWN = "unknown"


class Anatomy(StrEnum):
    BRAIN = "brain"
    NECK = "neck"
    SPINE = "spine"
    CHEST = "chest"
    HEART = "heart"
    BREAST = "breast"
    ABDOMEN = "abdomen"
    PELVIS = "pelvis"
    SHOULDER = "shoulder"
    ELBOW = "elbow"
    HAND = "hand"
    HIP = "hip"
    THIGH = "thigh"
    KNEE = "knee"
    CALF = "calf"
    ANKLE = "ankle"
    PHANTOM = "phantom"


class Contrast(StrEnum):
    T1 = "T1"
    T1C = "T1c"
    T2 = "T2"
    FLAIR = "FLAIR"
    SWI = "SWI"
    DWI = "DWI"
    ADC = "ADC"
    STIR = "STIR"
    PD = "PD"
    BOLD = "BOLD"
    ASL = "ASL"
    MRA = "MRA"
    SSFP = "SSFP"
    DIXON_W = "DIXON_W"
    DIXON_F = "DIXON_F"
    DIXON_IP = "DIXON_IP"
    DIXON_OP = "DIXON_OP"


class Plane(StrEnum):
    """In the order of the patient axis that each is perpendicular to."""

    SAGITTAL = "sagittal"
    CORONAL = "coronal"
    AXIAL = "axial"


class Severity(StrEnum):
    INFO = "info"
    WARNING = "warning"
    ERROR = "error"


class Verdict(StrEnum):
    PASSED = "passed"
    FLAGGED = "flagged"
    SKIPPED = "skipped"
    FAILED = "failed"


class Quantity(StrEnum):
    VISCERAL_FAT = "visceral_fat"
    ABDOMINAL_SUBCUTANEOUS_FAT = "abdominal_subcutaneous_fat"
    TOTAL_ADIPOSE_TISSUE = "total_adipose_tissue"
    TOTAL_LEAN_TISSUE = "total_lean_tissue"
    THIGH_MUSCLE = "thigh_muscle"
    LIVER_FAT = "liver_fat"
    RENAL_CORTEX_PERFUSION_LEFT = "renal_cortex_perfusion_left"
    RENAL_CORTEX_PERFUSION_RIGHT = "renal_cortex_perfusion_right"

    @property
    def unit(self) -> str:
        if self not in BODY_COMPOSITION:
            return "mL/100g/min"
        return "%" if self is Quantity.LIVER_FAT else "L"

    @property
    def label(self) -> str:
        return re.sub(" (left|right)$", r", \1", self.replace("_", " ")).capitalize()

    def shown(self, value: float) -> str:
        """With as many decimals as mean something."""
        decimals = {"L": 2 if value < 10 else 1, "%": 1}.get(self.unit, 0)
        return f"{value:.{decimals}f}"


BODY_COMPOSITION = list(Quantity)[:6]


class Placement(StrEnum):
    """Where a reconstruction's regulariser has dropout."""

    NONE = "none"
    OUTPUT = "output"
    """On its result, right before data consistency."""
    BLOCKS = "blocks"
    """Between the two convolutions of each residual block."""
    TRUNK = "trunk"
    """After the last block, before the convolution that gives the result."""


class MapKind(StrEnum):
    RENAL_CORTEX = "renal cortex"
    """Labelled 1 on the left and 2 on the right."""
    RENAL_FLOW = "renal blood flow"
    RECONSTRUCTION_SD = "reconstruction SD"


class ObjectKind(StrEnum):
    """Of the DICOM objects that qcnode writes."""

    REPORT = "report"
    SUMMARY = "summary"
    SEGMENTATION = "segmentation"
    MAP = "map"
    KEY_OBJECT = "key_object"
    IMAGE = "image"


class Privilege(StrEnum):
    """A user's role. Each may do all that those before it may."""

    VIEWER = "viewer"
    REVIEWER = "reviewer"
    ADMINISTRATOR = "administrator"

    def includes(self, other: "Privilege") -> bool:
        return list(Privilege).index(self) >= list(Privilege).index(other)
