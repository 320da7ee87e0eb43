"""The content of one report: a single series, or several that are measured together."""

from dataclasses import dataclass, field, replace
from datetime import datetime

from qcnode.domain.results import (
    Fault,
    Figure,
    Measurement,
    ModelVersion,
    SeriesResult,
    VoxelMap,
    Withheld,
)
from qcnode.domain.series import Reference, Subject
from qcnode.domain.vocabulary import Anatomy, Contrast, Quantity, Verdict


@dataclass(frozen=True, kw_only=True)
class Review:
    """A person's verdict on a report, given while looking at one of its series."""

    reviewer: str
    organization: str
    at: datetime
    series_uid: str
    faulty: bool
    anatomy: Anatomy | None = None
    contrast: Contrast | None = None
    rejected: tuple[Quantity, ...] = ()
    comment: str = ""
    key_object: bool = False


@dataclass(frozen=True, kw_only=True)
class Report:
    subject: Subject
    series: tuple[SeriesResult, ...]
    measurements: tuple[Measurement, ...] = ()
    withheld: tuple[Withheld, ...] = ()
    models: tuple[ModelVersion, ...] = ()
    images: tuple[Reference, ...] = ()
    figures: tuple[Figure, ...] = field(default=(), compare=False)
    maps: tuple[VoxelMap, ...] = field(default=(), compare=False)
    indicators: dict[str, float] = field(default_factory=dict)
    review: Review | None = None

    def reviewed(self, review: Review | None) -> "Report":
        rejected = [one for one in self.measurements if review and one.quantity in review.rejected]
        return replace(
            self,
            review=review,
            measurements=tuple(one for one in self.measurements if one not in rejected),
            withheld=(
                *self.withheld,
                *(Withheld(one.quantity, Fault.REJECTED_BY_REVIEWER) for one in rejected),
            ),
        )

    @property
    def verdict(self) -> Verdict:
        if self.review:
            return Verdict.FLAGGED if self.review.faulty else Verdict.PASSED
        passed = all(one.verdict is Verdict.PASSED for one in self.series)
        return Verdict.PASSED if passed else Verdict.FLAGGED

    @property
    def title(self) -> str:
        if len(self.series) == 1:
            return self.series[0].title
        numbers = sorted(one.number for one in self.series if one.number is not None)
        span = f", numbers {numbers[0]} to {numbers[-1]}" if numbers else ""
        return f"{len(self.series)} series measured together{span}"
