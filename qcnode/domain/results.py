"""What the analyses conclude."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from qcnode.domain.grid import Image
from qcnode.domain.series import Reference
from qcnode.domain.stack import Vector
from qcnode.domain.vocabulary import MapKind, Quantity, Severity, Verdict


class Fault(StrEnum):
    """The code of a finding."""

    ANATOMY_MISMATCH = "anatomy_mismatch"
    CONTRAST_MISMATCH = "contrast_mismatch"
    UNFAMILIAR_IMAGE = "unfamiliar_image"
    HEADER_CONTRADICTION = "header_contradiction"
    SUPPRESSION_MISSING = "suppression_missing"
    MISSING_SLICES = "missing_slices"
    DOUBLED_SLICES = "doubled_slices"
    UNEVEN_SPACING = "uneven_spacing"
    BLANK_IMAGE = "blank_image"
    CLIPPED_IMAGE = "clipped_image"
    QUALITY_OUTLIER = "quality_outlier"
    PROTOCOL_DEVIATION = "protocol_deviation"
    UNREADABLE_IMAGE = "unreadable_image"
    CONFLICTING_IMAGE = "conflicting_image"
    MIXED_PATIENTS = "mixed_patients"
    FAT_WATER_SWAP = "fat_water_swap"
    INCOMPLETE_COVERAGE = "incomplete_coverage"
    UNCERTAIN_MEASUREMENT = "uncertain_measurement"
    NOT_MEASURED = "not_measured"
    LOW_SNR = "low_snr"
    MOTION = "motion"
    UNCERTAIN_MASK = "uncertain_mask"
    UNKNOWN_TIMING = "unknown_timing"
    UNCERTAIN_RECONSTRUCTION = "uncertain_reconstruction"
    REJECTED_BY_REVIEWER = "rejected_by_reviewer"
    ANALYSIS_FAILED = "analysis_failed"

    @property
    def label(self) -> str:
        spelt = {Fault.FAT_WATER_SWAP: "Fat-water swap", Fault.LOW_SNR: "Low SNR"}
        return spelt.get(self) or self.replace("_", " ").capitalize()


_WEIGHTS = {
    Fault.FAT_WATER_SWAP: 10,
    Fault.ANATOMY_MISMATCH: 4,
    Fault.MISSING_SLICES: 4,
    Fault.BLANK_IMAGE: 4,
    Fault.CONTRAST_MISMATCH: 3,
    Fault.SUPPRESSION_MISSING: 2,
    Fault.QUALITY_OUTLIER: 2,
}


@dataclass(frozen=True)
class Finding:
    code: Fault
    severity: Severity
    message: str

    @property
    def gravity(self) -> int:
        """An error outweighs warnings, and a swap the mismatches that it causes."""
        weight = {
            Severity.INFO: 0,
            Severity.WARNING: _WEIGHTS.get(self.code, 1),
            Severity.ERROR: 20,
        }
        return weight[self.severity]


@dataclass(frozen=True, kw_only=True)
class Prediction:
    header: str | None
    predicted: str
    confidence: float
    mismatch: bool = False
    agreement: float | None = None
    """The probability of all that agrees with the header."""
    runners_up: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Embedding:
    encoder: str
    values: tuple[float, ...]


@dataclass(frozen=True, kw_only=True)
class StackResult:
    shape: tuple[int, int, int]
    spacing_mm: Vector
    volumes: int
    anatomy: Prediction
    contrast: Prediction
    plane: Prediction


def telling(stacks: Sequence[StackResult]) -> int:
    """Which stack stands for its series: the first with a mismatch, or else the first."""
    return next(
        (i for i, one in enumerate(stacks) if one.anatomy.mismatch or one.contrast.mismatch), 0
    )


@dataclass(frozen=True, kw_only=True)
class ImageQuality:
    snr: float | None
    ghosting: float | None
    sharpness: float | None
    non_uniformity: float | None


Parameters = dict[str, float | str]
"""The settings of a sequence that its protocol fixes."""


@dataclass(frozen=True, kw_only=True)
class Measurement:
    quantity: Quantity
    value: float
    sd: float
    lower: float
    upper: float
    epistemic_share: float
    """Of the variance: the part that is disagreement between the members."""
    uncertain: bool
    calibrated_on: str
    method: str | None = None
    per_height_squared: float | None = None
    """In L/m², for a whole volume of a patient whose height is known."""
    length_mm: float | None = None
    """Set when only part of the range or of the body was in view: how long that part is."""

    @property
    def name(self) -> str:
        return self.quantity.value + ("" if self.length_mm is None else "_in_view")

    @property
    def label(self) -> str:
        return self.quantity.label + ("" if self.length_mm is None else " in view")

    @property
    def interval(self) -> str:
        return f"{self.quantity.shown(self.lower)} to {self.quantity.shown(self.upper)}"


@dataclass(frozen=True)
class Withheld:
    quantity: Quantity
    reason: Fault


@dataclass(frozen=True)
class ModelVersion:
    name: str
    version: str


@dataclass(frozen=True, kw_only=True)
class Figure:
    """An RGB picture with square pixels, and the colours that mean something in it."""

    caption: str
    pixels: NDArray[np.uint8]
    legend: dict[str, tuple[int, int, int]] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class VoxelMap:
    """Numbers or labels for the voxels of its source images."""

    kind: MapKind
    image: Image
    frame_of_reference: str
    sources: tuple[Reference, ...]
    model: ModelVersion


@dataclass(frozen=True, kw_only=True)
class SeriesOutcome:
    """What one analysis makes of one series."""

    findings: tuple[Finding, ...] = ()
    stacks: tuple[StackResult, ...] = ()
    models: tuple[ModelVersion, ...] = ()
    quality: ImageQuality | None = None
    parameters: Parameters | None = None
    embedding: Embedding | None = None


@dataclass(frozen=True, kw_only=True)
class StudyOutcome:
    """What one analysis makes of several series of a study."""

    findings: tuple[tuple[str, Finding], ...] = ()
    """Each with the UID of the series that it is listed under."""
    measurements: tuple[Measurement, ...] = ()
    withheld: tuple[Withheld, ...] = ()
    models: tuple[ModelVersion, ...] = ()
    figures: tuple[Figure, ...] = field(default=(), compare=False)
    maps: tuple[VoxelMap, ...] = field(default=(), compare=False)
    indicators: dict[str, float] = field(default_factory=dict)
    """Numbers that say more about the scanner than about the patient."""


@dataclass(frozen=True, kw_only=True)
class SeriesResult:
    study_uid: str
    series_uid: str
    number: int | None
    description: str
    stacks: tuple[StackResult, ...] = ()
    findings: tuple[Finding, ...] = ()
    models: tuple[ModelVersion, ...] = ()
    quality: ImageQuality | None = None
    parameters: Parameters | None = None
    embedding: Embedding | None = field(default=None, compare=False, repr=False)
    """Of its telling stack."""
    skipped_because: str | None = None
    failed_because: str | None = None

    @property
    def verdict(self) -> Verdict:
        if self.skipped_because:
            return Verdict.SKIPPED
        if self.failed_because:
            return Verdict.FAILED
        serious = any(finding.severity is not Severity.INFO for finding in self.findings)
        return Verdict.FLAGGED if serious else Verdict.PASSED

    @property
    def telling_stack(self) -> int:
        return telling(self.stacks)

    @property
    def reason(self) -> str | None:
        return self.skipped_because or self.failed_because

    @property
    def title(self) -> str:
        number = "Series" if self.number is None else f"Series {self.number}"
        return f"{number} {self.description}".strip()
