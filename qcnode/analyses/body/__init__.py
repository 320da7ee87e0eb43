"""Measures body composition on a study's Dixon series."""

from collections.abc import Sequence

from qcnode.analyses.body import projections as projections
from qcnode.analyses.body.eligibility import find_obstacle, spans_a_body
from qcnode.analyses.body.outcome import measure_stations
from qcnode.analyses.body.stations import choose, pair
from qcnode.analyses.site import Site
from qcnode.domain.errors import UnreadableError
from qcnode.domain.results import Fault, Finding, SeriesResult, StudyOutcome
from qcnode.domain.series import Series
from qcnode.domain.vocabulary import Severity


def is_dixon(series: Series, _site: Site) -> bool:
    return any(stack.acquisition.dixon for stack in series.stacks) and not series.is_localizer


def measure(series: Sequence[Series], results: Sequence[SeriesResult], site: Site) -> StudyOutcome:
    pairs = pair(stack for one in series for stack in one.stacks)
    stations = choose([station for station in pairs if spans_a_body(station)])
    uid = stations[0].first.series_uid if stations else series[0].uid
    if obstacle := find_obstacle(series, results, pairs, stations):
        return StudyOutcome(findings=((uid, obstacle),))
    try:
        return measure_stations(site.models, stations, series[-1].subject.height_m)
    except UnreadableError as error:
        message = f"Body composition was not measured, because an image is damaged: {error}."
        return StudyOutcome(
            findings=((uid, Finding(Fault.UNREADABLE_IMAGE, Severity.ERROR, message)),)
        )
