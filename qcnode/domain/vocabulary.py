"""The words in which qcnode states its results."""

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

    @property
    def unit(self) -> str:
        return "%" if self is Quantity.LIVER_FAT else "L"

    @property
    def label(self) -> str:
        return self.replace("_", " ").capitalize()
