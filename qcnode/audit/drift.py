"""Whether a scanner's last days differ from its weeks before, by more than days usually do.

A day counts by its median and its number of series, so one odd patient moves nothing, and the
spread comes from the baseline's own days, so what varies from day to day anyway is allowed for.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from qcnode.audit.days import Summary

BASELINE_DAYS, RECENT_DAYS = 56, 3
WINDOWS = (1, RECENT_DAYS, 7)
ALL_PROTOCOLS = "all protocols"
FALSE_ALARMS_A_MONTH = 0.3
_LEAST_DAYS, _LEAST_SERIES, _LEAST_RECENT = 10, 30, 3
_ODD_SDS, _LARGE_DAY = 4.0, 20
_LEAST_RATIO = 0.04
_LEAST_DIFFERENCE = {
    "confidence": 0.02,
    "embedding": 0.03,
    "ghosting": 0.2,
    "liver_fat": 0.5,
    "adipose_fat_fraction": 0.5,
}

Floats = NDArray[np.float64]
Key = tuple[str, str, str]
"""Scanner, protocol and indicator."""


@dataclass(frozen=True)
class Course:
    """Each key's series and median on each day, as [key, day]."""

    keys: list[Key]
    counts: Floats
    medians: Floats

    @classmethod
    def of(cls, days: Sequence[Summary]) -> "Course":
        """Of what was seen in the last days."""
        keys = sorted(
            {
                (*group, name)
                for day in days[-RECENT_DAYS:]
                for group, one in day.items()
                for name in one.values
            }
        )
        rows: dict[tuple[str, str], dict[str, int]] = defaultdict(dict)
        for row, (scanner, protocol, name) in enumerate(keys):
            rows[scanner, protocol][name] = row
        table = np.zeros((len(days), len(keys) + 1, 2))
        for column, day in zip(table, days, strict=True):
            cells = [
                (rows[group].get(name, -1), *cell)
                for group, one in day.items()
                for name, cell in one.values.items()
            ]
            if cells:
                found = np.array(cells)
                column[found[:, 0].astype(int)] = found[:, 1:]
        return cls(keys, table[:, :-1, 0].T, table[:, :-1, 1].T)

    def until(self, days_ago: int) -> "Course":
        end = self.counts.shape[1] - days_ago
        return Course(self.keys, self.counts[:, :end], self.medians[:, :end])


@dataclass(frozen=True, kw_only=True)
class Shift:
    key: Key
    change: float
    """A share of the usual value if `relative`, and else a difference."""
    relative: bool
    days: int
    series: int
    score: float
    rows: list[int]
    """Of the course, which it rests on."""

    @property
    def subject(self) -> tuple[str, str]:
        """Shifts of one indicator on one scanner are one event."""
        return self.key[0], family(self.key[2])


@dataclass
class Drift:
    shifts: list[Shift] = field(default_factory=list)
    tested: int = 0
    too_few: set[tuple[str, str]] = field(default_factory=set)


def family(indicator: str) -> str:
    name = indicator.partition("@")[0]
    return "embedding" if name.startswith("embedding") else name


def find_drift(course: Course) -> Drift:
    """Each protocol is tested alone, and each scanner's protocols together."""
    if not course.keys:
        return Drift()
    least = np.array([_LEAST_DIFFERENCE.get(family(key[2]), np.nan) for key in course.keys])
    relative = np.isnan(least)
    least[relative] = _LEAST_RATIO
    values = np.where(relative[:, None], np.log(np.maximum(course.medians, 1e-6)), course.medians)
    values = _tamed(course.counts, values)
    together = defaultdict(list)
    for row, (scanner, _, name) in enumerate(course.keys):
        together[scanner, ALL_PROTOCOLS, name].append(row)

    tests, judged = [], set()
    for days in WINDOWS:
        change, variance, freedom, recent = _compare(course.counts, values, days)
        judged |= {
            course.keys[row][:2] for row in np.flatnonzero(recent * (freedom > 0) >= _LEAST_RECENT)
        }
        for key, rows in (
            *((key, [row]) for row, key in enumerate(course.keys)),
            *together.items(),
        ):
            rows = [row for row in rows if freedom[row] and recent[row]]
            series = int(recent[rows].sum())
            if series >= _LEAST_RECENT and (len(rows) > 1 or key[1] != ALL_PROTOCOLS):
                tests.append(
                    (
                        key,
                        rows,
                        days,
                        series,
                        *_pooled(course.counts, values, rows, days, change, variance, freedom),
                    )
                )

    drift = Drift(tested=len(tests), too_few={key[:2] for key in course.keys} - judged)
    scores, freedoms = (np.array([test[i] for test in tests]) for i in (5, 6))
    surprising = 2 * stats.t.sf(np.abs(scores), freedoms) < FALSE_ALARMS_A_MONTH / 30 / max(
        len(tests), 1
    )
    for index in np.flatnonzero(surprising):
        key, rows, days, series, size, score, _ = tests[index]
        if abs(size) > least[rows[0]]:
            ratio = bool(relative[rows[0]])
            size = float(np.expm1(size)) if ratio else size
            drift.shifts.append(
                Shift(
                    key=key,
                    change=size,
                    relative=ratio,
                    days=days,
                    series=series,
                    score=abs(score),
                    rows=rows,
                )
            )
    return drift


def events(shifts: Sequence[Shift]) -> Iterator[list[Shift]]:
    """For each scanner and indicator, the clearest first."""
    by_subject = defaultdict(list)
    for shift in sorted(shifts, key=lambda one: -one.score):
        by_subject[shift.subject].append(shift)
    yield from by_subject.values()


def _tamed(counts: Floats, values: Floats) -> Floats:
    """A few odd patients can move a small day's median, so such a day never suffices alone."""
    days, tamed = max(WINDOWS), values.copy()
    centre, spread, _, series = (one[:, None] for one in _baseline(counts, values, days))
    recent, sizes = values[:, -days:], np.maximum(counts[:, -days:], 1)
    reach = _ODD_SDS * np.sqrt(spread / sizes)
    few = (sizes < _LARGE_DAY) & (series >= _LEAST_DAYS)
    tamed[:, -days:] = np.where(few, np.clip(recent, centre - reach, centre + reach), recent)
    return tamed


def _baseline(counts: Floats, values: Floats, gap: int) -> tuple[Floats, Floats, Floats, Floats]:
    """Each row's centre, its variance for a day of one series, its freedom and its series."""
    weights, past = counts[:, -gap - BASELINE_DAYS : -gap], values[:, -gap - BASELINE_DAYS : -gap]
    series = weights.sum(axis=1)
    centre = (weights * past).sum(axis=1) / np.maximum(series, 1)
    freedom = (weights > 0).sum(axis=1) - 1.0
    spread = (weights * (past - centre[:, None]) ** 2).sum(axis=1) / np.maximum(freedom, 1)
    return centre, spread, freedom, series


def _compare(counts: Floats, values: Floats, days: int) -> tuple[Floats, Floats, Floats, Floats]:
    """Each row's change, its variance, its degrees of freedom (0 if too few), and its series."""
    centre, spread, freedom, series = _baseline(counts, values, max(days, RECENT_DAYS))
    recent = counts[:, -days:].sum(axis=1)
    change = (counts[:, -days:] * values[:, -days:]).sum(axis=1) / np.maximum(recent, 1) - centre
    variance = np.maximum(spread, 1e-10) * (1 / np.maximum(recent, 1) + 1 / np.maximum(series, 1))
    return (
        change,
        variance,
        freedom * ((freedom + 1 >= _LEAST_DAYS) & (series >= _LEAST_SERIES)),
        recent,
    )


def _pooled(
    counts: Floats,
    values: Floats,
    rows: list[int],
    days: int,
    change: Floats,
    variance: Floats,
    freedom: Floats,
) -> tuple[float, float, float]:
    """The change, its score and its degrees of freedom. Protocols share their scanner's good and
    bad days, so together they are again one row of days, and not independent evidence."""
    if len(rows) == 1:
        row = rows[0]
        return float(change[row]), float(change[row] / np.sqrt(variance[row])), float(freedom[row])
    recent = counts[rows, -days:]
    centres = (recent * values[rows, -days:]).sum(axis=1) / recent.sum(axis=1) - change[rows]
    weights = counts[rows] / (variance[rows] * recent.sum(axis=1))[:, None]
    total = weights.sum(axis=0)
    joint = (weights * (values[rows] - centres[:, None])).sum(axis=0) / np.maximum(total, 1e-12)
    scaled = total / total.sum() * counts[rows].sum()
    size, spread, degrees, _ = (float(one[0]) for one in _compare(scaled[None], joint[None], days))
    return size, size / float(np.sqrt(spread)), max(degrees, 1)
