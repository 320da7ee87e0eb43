"""The content of one report: a single series, or several that are measured together."""

from dataclasses import dataclass, field

from qcnode.domain.results import (
    Figure,
    Measurement,
    ModelVersion,
    SeriesResult,
    VoxelMap,
    Withheld,
)
from qcnode.domain.series import Reference, Subject
from qcnode.domain.vocabulary import Verdict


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

    @property
    def verdict(self) -> Verdict:
        passed = all(one.verdict is Verdict.PASSED for one in self.series)
        return Verdict.PASSED if passed else Verdict.FLAGGED

    @property
    def title(self) -> str:
        if len(self.series) == 1:
            return self.series[0].title
        numbers = sorted(one.number for one in self.series if one.number is not None)
        span = f", numbers {numbers[0]} to {numbers[-1]}" if numbers else ""
        return f"{len(self.series)} series measured together{span}"
