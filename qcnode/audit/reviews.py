"""How the review is keeping up, and what its verdicts say about the flags."""

from collections import defaultdict
from dataclasses import dataclass
from math import sqrt

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from qcnode.store.tables import ReviewState, SeriesRow, VerdictRow
from qcnode.uncertainty.ensemble import Z_95

VERDICT_DAYS = 90
_ENOUGH = 5


@dataclass(frozen=True)
class Share:
    count: int
    of: int
    interval: tuple[float, float] | None
    """Wilson's, at 95%. None where there are too few."""

    @classmethod
    def among(cls, outcomes: list[bool]) -> "Share":
        count, total = sum(outcomes), len(outcomes)
        if total < _ENOUGH:
            return cls(count, total, None)
        middle, reach = (
            count + Z_95**2 / 2,
            Z_95 * sqrt(count * (total - count) / total + Z_95**2 / 4),
        )
        low, high = (round(one / (total + Z_95**2), 3) for one in (middle - reach, middle + reach))
        return cls(count, total, (abs(low), high))


@dataclass(frozen=True, kw_only=True)
class Reviews:
    backlog: int
    oldest_days: float | None
    precision: dict[str, Share]
    """By finding: how many of the reviewed reports that had it were confirmed."""
    missed: Share
    """How many of the sampled passed series had a fault."""


def read_reviews(session: Session, until: float, now: float) -> Reviews:
    waiting = select(func.count(), func.min(SeriesRow.last_arrival_at))
    backlog, oldest = session.execute(waiting.where(SeriesRow.review == ReviewState.OPEN)).one()
    standing = select(
        VerdictRow.faults, VerdictRow.sampled, VerdictRow.review["faulty"].as_boolean()
    ).where(VerdictRow.stands, VerdictRow.at.between(until - VERDICT_DAYS * 86_400, until))
    by_fault, sampled = defaultdict(list), []
    for faults, was_sampled, faulty in session.execute(standing):
        for code in faults.split():
            by_fault[code].append(faulty)
        sampled += [faulty] * was_sampled
    return Reviews(
        backlog=backlog,
        oldest_days=oldest and round((now - oldest) / 86_400, 1),
        precision={code: Share.among(each) for code, each in sorted(by_fault.items())},
        missed=Share.among(sampled),
    )
