"""When series are analysed, and how."""

from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Literal, Self

import pydantic
from pydantic import Field, model_validator

from qcnode.domain.labelling import Scheme
from qcnode.settings.fields import Delay, Name, Percent, Seconds, Section

SummaryImage = Literal["auto", "always", "never"]


class SeriesTiming(Section):
    quiet_seconds: Seconds = 5
    gap_seconds: Seconds = 60
    timeout_seconds: Annotated[Seconds, Field(ge=1)] = 600


class StudyTiming(Section):
    quiet_seconds: Seconds = 120


class Reports(Section):
    summary_image: SummaryImage = "auto"
    shadow: bool = False


class Tolerances(Section):
    """How far, in percent, a parameter may lie from that of its protocol's reference."""

    repetition_ms: Percent = 20  # scanners stretch it to fit more slices
    echo_ms: Percent = 5
    inversion_ms: Percent = 2
    flip_degrees: Percent = 15  # and lower this to stay within SAR limits
    bandwidth_hz: Percent = 10
    averages: Percent = 0
    echo_train: Percent = 10
    pixel_mm: Percent = 15
    slice_mm: Percent = 5
    b_value: Percent = 5
    volumes: Percent = 0


class Checks(Section):
    rules_file: Path | None = None
    tolerance_percent: Tolerances = Tolerances()


class AslProtocol(Section):
    """Timing for the series whose description or protocol name contains `match`."""

    match: Name
    scheme: Scheme | None = None
    duration_s: Delay | None = None
    delay_s: Delay | None = None
    transit_s: Delay | None = None
    slice_s: Delay | None = None
    suppression_pulses: Annotated[int, Field(ge=0, le=12)] | None = None
    efficiency: Annotated[float, Field(gt=0, le=1)] | None = None
    difference_scale: Annotated[float, Field(gt=0)] | None = None

    @pydantic.field_validator("scheme", mode="before")
    @classmethod
    def _any_case(cls, word: object) -> object:
        return {one.upper(): one for one in Scheme}.get(str(word).upper(), word)


class Renal(Section):
    protocols: tuple[AslProtocol, ...] = ()


class Ignore(Section):
    """Series that fit every pattern that is given. `*` stands for anything, in any letter case."""

    description: Name | None = None
    body_part: Name | None = None
    caller: Name | None = None
    scanner: Name | None = None

    def fits(self, **values: str) -> bool:
        return all(
            fnmatchcase(values[key].casefold(), pattern.casefold())
            for key, pattern in self
            if pattern
        )

    @model_validator(mode="after")
    def _not_everything(self) -> Self:
        if not self.model_fields_set:
            raise ValueError("a rule without a pattern would ignore every series")
        return self
