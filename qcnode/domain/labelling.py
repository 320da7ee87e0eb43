"""How blood was labelled, and what a volume is to a perfusion measurement."""

from dataclasses import dataclass
from enum import StrEnum

from qcnode.domain.errors import UnreadableError


class Scheme(StrEnum):
    PCASL = "pCASL"
    FAIR = "FAIR"


class Role(StrEnum):
    """The first four are named as in BIDS."""

    M0 = "m0scan"
    CONTROL = "control"
    LABEL = "label"
    DIFFERENCE = "deltam"
    UNMARKED = "unmarked"
    """A control or a label image, and the header does not say which."""
    T1_MAP = "t1map"


@dataclass(frozen=True, kw_only=True, slots=True)
class Labelling:
    scheme: Scheme
    duration_s: float
    """Of the pulse train, or for FAIR the time to the bolus cut-off."""
    delay_s: float
    """From the end of the pulse train, or for FAIR from the inversion."""
    suppression_pulses: int | None = None
    efficiency: float | None = None
    transit_s: float | None = None
    slice_s: float = 0
    """How much later each slice is read than the one before it."""
    difference_scale: float = 1
    """By how much the scanner has multiplied the labelled images, relative to M0."""

    def __post_init__(self) -> None:
        if not (0 < self.duration_s <= 10 and 0 <= self.delay_s <= 10):
            raise UnreadableError("labelling duration and delay must be in seconds, and at most 10")
        if self.efficiency is not None and not 0 < self.efficiency <= 1:
            raise UnreadableError("the labelling efficiency must lie between 0 and 1")
        read_at = self.delay_s + self.duration_s * (self.scheme is Scheme.PCASL)
        if not 0 <= (self.transit_s or 0) < read_at:
            raise UnreadableError("the transit time must end before the image is read")
