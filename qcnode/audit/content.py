"""Everything that a day's audit says, with what needs action first."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta

import numpy as np

from qcnode.audit import days
from qcnode.audit.changes import Change, find_changes
from qcnode.audit.days import Arrival, Summary
from qcnode.audit.drift import RECENT_DAYS, Course, Shift, events, family, find_drift
from qcnode.audit.reviews import Reviews, read_reviews
from qcnode.domain.grouping import grouped
from qcnode.domain.results import Fault
from qcnode.domain.vocabulary import Verdict
from qcnode.pipeline.context import Context
from qcnode.store import status

TREND_DAYS = 90
_HEADER_FAULTS = {Fault.ANATOMY_MISMATCH, Fault.CONTRAST_MISMATCH, Fault.HEADER_CONTRADICTION}
_NAMES = {"snr": "SNR", "embedding": "The look of the images", "non_uniformity": "Non-uniformity"}


@dataclass(frozen=True)
class Action:
    kind: str
    scanner: str
    text: str
    new: bool = True


@dataclass(frozen=True, kw_only=True)
class Count:
    scanner: str
    protocol: str | None
    """None for all of the scanner's."""
    series: int
    passed: int
    flagged: int
    skipped: int
    failed: int
    pending: int
    flagged_ids: list[int]

    @classmethod
    def of(cls, group: Sequence[Arrival], scanner: str, protocol: str | None) -> "Count":
        states = Counter(one.state for one in group)
        verdicts = {verdict.value: states[verdict] for verdict in Verdict}
        return cls(
            scanner=scanner,
            protocol=protocol,
            series=len(group),
            pending=len(group) - sum(verdicts.values()),
            flagged_ids=[
                one.id
                for one in group
                if one.state in (Verdict.FLAGGED, Verdict.FAILED) and protocol is not None
            ],
            **verdicts,
        )


@dataclass(frozen=True)
class Trends:
    """What the plots are drawn from."""

    course: Course
    changes: list[Change]
    shifts: list[Shift]


@dataclass(frozen=True, kw_only=True)
class Audit:
    date: date
    actions: list[Action]
    total: Count
    scanners: list[Count]
    protocols: list[Count]
    findings: dict[str, int]
    reviews: Reviews
    drift_tests: int
    too_few: dict[str, int]
    """By scanner: protocols with too few series to judge drift."""
    deliveries: list[status.Queue]
    latency_s: dict[str, float]
    free_gb: float
    models: dict[str, str]
    trends: Trends = field(repr=False)

    @property
    def headline(self) -> str:
        count = len(self.actions)
        needs = f"{count} to act on" if count else "nothing to act on"
        return f"{self.total.series} series, {self.total.flagged} flagged, {needs}"


def compile_audit(context: Context, day: date) -> Audit:
    """The backlog, the queues and the disk are as they are now."""
    today, settings = days.arrivals(context, day), context.settings
    history = [days.summary(context, day - timedelta(ago)) for ago in range(TREND_DAYS - 1, 0, -1)]
    history.append(days.summary(context, day, today))
    course, changes = Course.of(history), find_changes(history, settings.checks.tolerance_percent)
    drift = find_drift(course)
    with context.database.read() as session:
        reviews = read_reviews(session, days.bounds(day, settings.audit.timezone)[1], context.now())
        queues, misfiled = status.queues(session), len(status.misfiled(session))
    found, free_gb = list(events(drift.shifts)), context.spool.free_bytes / 1e9
    week = [
        one
        for ago in range(6, 0, -1)
        for one in days.arrivals(context, day - timedelta(ago), brief=True)
    ]
    actions = [
        *_drifts(found, course, changes),
        *_changes(changes),
        *_quiet(history, {one.scanner for one in today}),
        *_operation(context, today, queues, misfiled, reviews, free_gb),
        *_wrong_headers([*week, *today], today),
    ]
    latencies = [one.latency_s for one in today if one.latency_s is not None]
    models = context.site.models
    ordered = sorted(today, key=lambda one: (one.scanner, one.protocol))
    return Audit(
        date=day,
        actions=sorted(actions, key=lambda one: not one.new),
        total=Count.of(today, "", None),
        scanners=[
            Count.of(one, one[0].scanner, None) for one in grouped(ordered, lambda one: one.scanner)
        ],
        protocols=[
            Count.of(one, one[0].scanner, one[0].protocol)
            for one in grouped(ordered, lambda one: (one.scanner, one.protocol))
        ],
        findings=dict(Counter(code for one in today for code in one.faults).most_common()),
        reviews=reviews,
        drift_tests=drift.tested,
        too_few=dict(sorted(Counter(scanner for scanner, _ in drift.too_few).items())),
        deliveries=queues,
        latency_s={
            name: round(float(np.percentile(latencies, share)), 1)
            for name, share in (("median", 50), ("p95", 95), ("longest", 100))
            if latencies
        },
        free_gb=round(free_gb, 1),
        models={models[kind].version.name: models[kind].version.version for kind in models.kinds},
        trends=Trends(course, changes, [one[0] for one in found]),
    )


def indicator_name(indicator: str) -> str:
    name = family(indicator)
    words = f"uncertainty of {name[:-3]}" if name.endswith("_sd") else name
    return _NAMES.get(name) or words.replace("_", " ").capitalize()


def _drifts(
    found: Sequence[Sequence[Shift]], course: Course, changes: Sequence[Change]
) -> Iterator[Action]:
    known = {
        one.subject
        for ago in range(1, RECENT_DAYS + 1)
        if found
        for one in find_drift(course.until(ago)).shifts
    }
    for clearest, *_ in found:
        scanner, protocol, indicator = clearest.key
        size = f"{abs(clearest.change):.0%}" if clearest.relative else f"{abs(clearest.change):.2g}"
        moved = f"has {'risen' if clearest.change > 0 else 'fallen'} by {size}" + " points" * (
            "fat" in indicator and not clearest.relative
        )
        span = "today" if clearest.days == 1 else f"over {clearest.days} days"
        moved = "has changed" if family(indicator) == "embedding" else moved
        text = f"{indicator_name(indicator)} {moved} in {protocol}: "
        text += f"{clearest.series} series {span}."
        for change in changes:
            if (
                change.scanner == scanner
                and change.day >= TREND_DAYS - 14
                and change.protocol in (None, protocol)
            ):
                text += f" This follows a change: {change.what}."
        yield Action("drift", scanner, text, new=clearest.subject not in known)


def _changes(changes: Sequence[Change]) -> Iterator[Action]:
    for one in changes:
        if one.day == TREND_DAYS - 1 and one.protocol:
            yield Action("protocol", one.scanner, f"{one.protocol} has changed: {one.what}.")
        elif one.day == TREND_DAYS - 1:
            yield Action("upgrade", one.scanner, f"It now runs {one.what}.")


def _quiet(history: Sequence[Summary], heard: set[str]) -> Iterator[Action]:
    """Silent on a weekday on which it sent in three of the last four weeks."""
    active = [{scanner for scanner, _ in day} for day in history]
    weeks = Counter(scanner for day in active[-8:-30:-7] for scanner in day)
    for scanner in sorted(one for one, count in weeks.items() if count >= 3 and one not in heard):
        silent = next(ago for ago, day in enumerate(reversed(active)) if scanner in day)
        span = f"{silent} day{'s' * (silent > 1)}"
        text = f"It has sent nothing for {span}, though it usually does on this weekday."
        yield Action("quiet", scanner, text, new=silent == 1)


def _operation(
    context: Context,
    today: Sequence[Arrival],
    queues: Sequence[status.Queue],
    misfiled: int,
    reviews: Reviews,
    free_gb: float,
) -> Iterator[Action]:
    for queue in queues:
        hours = (context.now() - (queue.waiting_since or context.now())) / 3600
        if queue.problem or hours > 1:
            count = queue.waiting + queue.uncommitted
            waiting = f"{count} objects wait for {queue.destination}, the oldest for {hours:.0f} h"
            yield Action("delivery", "", f"{waiting}: {queue.problem or 'no commitment has come'}.")
    for scanner, count in Counter(
        one.scanner for one in today if one.state == Verdict.FAILED
    ).items():
        yield Action("failure", scanner, f"{count} series could not be analysed.")
    if misfiled:
        yield Action(
            "misfiled", "", f"{misfiled} reports are in the archive under the wrong patient."
        )
    if free_gb < context.settings.storage.free_below_gb:
        yield Action("disk", "", f"Only {free_gb:.1f} GB are free.")
    if (reviews.oldest_days or 0) > 7:
        yield Action(
            "backlog",
            "",
            f"{reviews.backlog} series await review, one for {reviews.oldest_days:.0f} days.",
            new=False,
        )


def _wrong_headers(week: Sequence[Arrival], today: Sequence[Arrival]) -> Iterator[Action]:
    again = {
        (one.scanner, one.protocol) for one in today if _HEADER_FAULTS.intersection(one.faults)
    }
    for group in grouped(week, lambda one: (one.scanner, one.protocol)):
        wrong = sum(
            bool(_HEADER_FAULTS.intersection(one.faults)) and not one.dismissed for one in group
        )
        if (group[0].scanner, group[0].protocol) in again and wrong >= max(3, 0.3 * len(group)):
            share = f"{wrong} of {len(group)} series this week"
            text = f"{group[0].protocol} had a wrong header in {share}. Mend it at the scanner."
            yield Action("header", group[0].scanner, text)
