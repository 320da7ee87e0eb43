"""Stacks to findings and measurements. `check` and `serve` both come through here."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from qcnode.analyses import body, metadata, quality, renal
from qcnode.analyses.metadata.rules import load_rules
from qcnode.analyses.site import Site
from qcnode.domain.errors import ModelError, SettingsError
from qcnode.domain.report import Report
from qcnode.domain.results import Fault, Finding, SeriesOutcome, SeriesResult, StudyOutcome
from qcnode.domain.series import Series
from qcnode.domain.vocabulary import Severity

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class StudyAnalysis:
    needs: Callable[[Series, Site], bool]
    run: Callable[[Sequence[Series], Sequence[SeriesResult], Site], StudyOutcome]


SERIES_ANALYSES: tuple[Callable[[Series, Site], SeriesOutcome], ...] = (
    quality.inspect,
    metadata.verify,
)
STUDY_ANALYSES = (
    StudyAnalysis(body.is_dixon, body.measure),
    StudyAnalysis(renal.is_renal, renal.measure),
)
_KINDS = ("classifier", "body", "renal")


def prepare(site: Site) -> None:
    """Load rules and models now, so that a broken one stops the start and no series waits."""
    load_rules(site.checks.rules_file)
    models = site.models
    for model in (*(models[kind] for kind in _KINDS), models.own(body.projections.KIND)):
        if model:
            log.debug("%s has %d networks", model.version, len(model.networks))


def is_joint(series: Series, site: Site) -> bool:
    """Whether it waits for the rest of its study, and shares a report with it."""
    return any(analysis.needs(series, site) for analysis in STUDY_ANALYSES)


def analyse_series(series: Series, site: Site) -> SeriesResult:
    result = SeriesResult(
        study_uid=series.subject.study_uid,
        series_uid=series.uid,
        number=series.number,
        description=series.description,
        skipped_because=series.skipped_because,
    )
    if series.skipped_because:
        return result
    if not series.stacks:
        return replace(result, failed_because=f"no image could be used: {series.damaged[0]}")
    try:
        outcomes = [analysis(series, site) for analysis in SERIES_ANALYSES]
    except (ModelError, SettingsError):
        raise
    except Exception as error:
        log.exception("the analysis of series %r failed", series.uid)
        return replace(result, failed_because=f"the analysis failed with {type(error).__name__}")
    return replace(
        result,
        stacks=tuple(stack for outcome in outcomes for stack in outcome.stacks),
        findings=_one_of_each([finding for outcome in outcomes for finding in outcome.findings]),
        models=tuple(model for outcome in outcomes for model in outcome.models),
        quality=next((one.quality for one in outcomes if one.quality), None),
        embedding=next((one.embedding for one in outcomes if one.embedding), None),
        parameters=next((one.parameters for one in outcomes if one.parameters), None),
    )


def _one_of_each(findings: Sequence[Finding]) -> tuple[Finding, ...]:
    """Eight echoes with one wrong header are one fault."""
    first: dict[Fault, Finding] = {}
    for finding in sorted(findings, key=lambda one: one.severity is Severity.INFO):
        first.setdefault(finding.code, finding)
    return tuple(first.values())


def conclude(series: Sequence[Series], results: Sequence[SeriesResult], site: Site) -> Report:
    """Measure the joint series of a study together, and give their one report."""
    outcomes = []
    for analysis in STUDY_ANALYSES:
        if needed := [one for one in series if analysis.needs(one, site)]:
            try:
                outcomes.append(analysis.run(needed, results, site))
            except ModelError:
                raise
            except Exception as error:
                log.exception("the measurement of study %r failed", needed[0].subject.study_uid)
                outcomes.append(failure(needed[0], f"it failed with {type(error).__name__}"))
    return compose(series, results, outcomes)


def failure(series: Series, why: str) -> StudyOutcome:
    finding = Finding(Fault.ANALYSIS_FAILED, Severity.ERROR, f"Nothing was measured: {why}.")
    return StudyOutcome(findings=((series.uid, finding),))


def compose(
    series: Sequence[Series], results: Sequence[SeriesResult], outcomes: Sequence[StudyOutcome]
) -> Report:
    listed = [pair for outcome in outcomes for pair in outcome.findings]
    joined = [
        replace(
            result,
            embedding=None,
            findings=(*result.findings, *(one for uid, one in listed if uid == result.series_uid)),
        )
        for result in results
    ]
    used = [one.models for one in results] + [one.models for one in outcomes]
    return Report(
        subject=series[-1].subject,
        series=tuple(sorted(joined, key=lambda one: (one.number or 0, one.series_uid))),
        measurements=tuple(one for outcome in outcomes for one in outcome.measurements),
        withheld=tuple(one for outcome in outcomes for one in outcome.withheld),
        models=tuple(dict.fromkeys(model for models in used for model in models)),
        images=tuple(
            image for one in sorted(series, key=lambda one: one.uid) for image in one.images
        ),
        figures=tuple(figure for outcome in outcomes for figure in outcome.figures),
        indicators={key: one for outcome in outcomes for key, one in outcome.indicators.items()},
        maps=tuple(one for outcome in outcomes for one in outcome.maps),
    )
