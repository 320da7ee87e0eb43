"""A day's series, and their indicators summed up for each scanner and protocol."""

import json
import re
import statistics
import zlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo
from typing import Any, NamedTuple

from sqlalchemy import null, select

from qcnode.domain.grouping import grouped
from qcnode.domain.results import Parameters
from qcnode.pipeline.context import Context
from qcnode.store.tables import DayRow, ReviewState, SeriesRow, Stage, StudyRow

_SETTLED_S = 3600


class Arrival(NamedTuple):
    id: int
    scanner: str
    software: str
    protocol: str
    state: str
    faults: list[str]
    dismissed: bool
    latency_s: float | None
    indicators: dict[str, Any] | None
    """None for a backfilled series, which says nothing about its scanner today."""


@dataclass(frozen=True, slots=True)
class Tally:
    """One protocol on one scanner on one day."""

    series: int
    software: str
    parameters: Parameters
    values: dict[str, tuple[int, float]]
    """For each indicator, how many series had it, and their median."""


Summary = dict[tuple[str, str], Tally]


def bounds(day: date, zone: tzinfo | None) -> tuple[float, float]:
    start, end = (
        datetime.combine(one, time(), zone).timestamp() for one in (day, day + timedelta(1))
    )
    return start, end


def arrivals(context: Context, day: date, *, brief: bool = False) -> list[Arrival]:
    """`brief` leaves out the indicators."""
    start, end = bounds(day, context.settings.audit.timezone)
    row = SeriesRow
    columns = select(
        *(
            row.id,
            row.scanner,
            row.caller,
            row.software,
            row.protocol,
            row.state,
            row.faults,
            row.latency_s,
        ),
        *(
            null().label("indicators") if brief else row.indicators,
            row.review,
            StudyRow.backfilled,
            row.patient_id,
            row.patient_name,
            row.accession,
        ),
    )
    of_day = columns.join(StudyRow).where(row.first_arrival_at >= start, row.first_arrival_at < end)
    with context.database.read() as session:
        return [
            Arrival(
                id=one.id,
                scanner=one.scanner or one.caller,
                software=one.software,
                protocol=_anonymous(
                    one.protocol, one.patient_id, one.accession, *one.patient_name.split("^")[:2]
                ),
                state=one.state,
                faults=one.faults.split(),
                dismissed=one.review == ReviewState.DISMISSED,
                latency_s=None if one.backfilled else one.latency_s,
                indicators=None if one.backfilled else one.indicators,
            )
            for one in session.execute(of_day.order_by(row.id))
        ]


def summary(context: Context, day: date, known: Sequence[Arrival] | None = None) -> Summary:
    """Kept once the day has settled, so that a trend never reads old series again."""
    if known is None:
        with context.database.read() as session:
            if row := session.get(DayRow, day.isoformat()):
                return {
                    (one[0], one[1]): Tally(*one[2:])
                    for one in json.loads(zlib.decompress(row.summary))
                }
        known = arrivals(context, day)
    tallies = summarise(known)
    over = context.now() > bounds(day, context.settings.audit.timezone)[1] + _SETTLED_S
    if known and over and not any(one.state in list(Stage) for one in known):
        with context.database.write() as session:
            session.merge(DayRow(date=day.isoformat(), summary=encoded(tallies)))
    return tallies


def encoded(tallies: Summary) -> bytes:
    rows = [
        [*key, one.series, one.software, one.parameters, one.values] for key, one in tallies.items()
    ]
    return zlib.compress(json.dumps(rows).encode())


def summarise(known: Sequence[Arrival]) -> Summary:
    tallies = {}
    followed = (one for one in known if one.indicators and one.protocol)
    for group in grouped(followed, lambda one: (one.scanner, one.protocol)):
        values: dict[str, list[Any]] = defaultdict(list)
        parameters: dict[str, list[Any]] = defaultdict(list)
        for one in group:
            for gathered, part in ((values, "values"), (parameters, "parameters")):
                for name, value in (one.indicators or {})[part].items():
                    gathered[name].append(value)
        tallies[group[0].scanner, group[0].protocol] = Tally(
            len(group),
            group[-1].software,
            {name: usual(each) for name, each in parameters.items() if 2 * len(each) > len(group)},
            {name: (len(each), round(statistics.median(each), 4)) for name, each in values.items()},
        )
    return tallies


def usual(values: list[Any]) -> Any:
    return statistics.mode(values) if isinstance(values[0], str) else statistics.median_low(values)


def _anonymous(protocol: str, *identifiers: str) -> str:
    """Operators sometimes type the patient into a description."""
    for text in identifiers:
        if len(text) > 3 and text.lower() in protocol.lower():
            protocol = re.sub(
                rf"(?<![a-z]){re.escape(text)}(?![a-z])", "…", protocol, flags=re.IGNORECASE
            )
    return protocol
