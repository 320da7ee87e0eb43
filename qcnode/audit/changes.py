"""Changes that need no statistics: to a protocol's parameters, and to a scanner's software."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from qcnode.analyses.quality.compliance import differences
from qcnode.audit.days import Summary, Tally, usual
from qcnode.settings.analysis import Tolerances

_STEADY_DAYS = 8
_LEAST_SERIES = 5


@dataclass(frozen=True, kw_only=True)
class Change:
    day: int
    """On which it was clear, as an index into the days."""
    scanner: str
    protocol: str | None
    """None for an upgrade."""
    what: str


def find_changes(days: Sequence[Summary], tolerances: Tolerances) -> list[Change]:
    tallies, versions = defaultdict(list), defaultdict[str, dict[str, int]](dict)
    for index, day in enumerate(days):
        for group, tally in day.items():
            tallies[group].append((index, tally))
            if tally.software:
                versions[group[0]].setdefault(tally.software, index)
    upgrades = [
        Change(day=index, scanner=scanner, protocol=None, what=f"software {software}")
        for scanner, seen in versions.items()
        for software, index in seen.items()
        if index > min(seen.values())
    ]
    return upgrades + [
        Change(day=index, scanner=scanner, protocol=protocol, what=what)
        for (scanner, protocol), each in tallies.items()
        for index, what in _of_protocol(each, tolerances)
    ]


def _of_protocol(
    tallies: Sequence[tuple[int, Tally]], tolerances: Tolerances
) -> Iterator[tuple[int, str]]:
    """A parameter that had been steady, and then differs on every day until five series have."""
    reported = 0
    for first in range(_STEADY_DAYS, len(tallies)):
        if first < reported or tallies[first][1].parameters == tallies[first - 1][1].parameters:
            continue
        before = [tally.parameters for _, tally in tallies[first - _STEADY_DAYS : first]]
        reference = {
            name: usual([one[name] for one in before if name in one]) for name in before[-1]
        }
        changed = differences(tallies[first][1].parameters, reference, tolerances)
        if not changed:
            continue
        unsteady = {name for one in before for name in differences(one, reference, tolerances)}
        names, series = changed.keys() - unsteady, 0
        for position, (index, tally) in enumerate(tallies[first:], first):
            names &= differences(tally.parameters, reference, tolerances).keys()
            if not names:
                break
            if (series := series + tally.series) >= _LEAST_SERIES:
                reported = position + 1
                yield index, "; ".join(changed[name] for name in sorted(names))
                break
