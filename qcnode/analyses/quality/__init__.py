"""Checks that a series is whole, has sound pixels, and is as its protocol usually is."""

from qcnode.analyses.quality.compliance import deviations, parameters
from qcnode.analyses.quality.history import outliers
from qcnode.analyses.quality.integrity import check_geometry, check_images
from qcnode.analyses.quality.measures import measure_quality
from qcnode.analyses.quality.pixels import check_pixels, sample
from qcnode.analyses.site import Site
from qcnode.domain.results import SeriesOutcome
from qcnode.domain.series import Series


def inspect(series: Series, site: Site) -> SeriesOutcome:
    findings = [*check_images(series), *check_geometry(series)]
    quality, scanned = None, parameters(series)
    for stack in series.stacks:
        slices, damage = sample(stack)
        findings += [*damage, *check_pixels(series, stack, slices)]
        if quality is None and stack.acquisition.magnitude:
            quality = measure_quality(slices)
    if not series.is_localizer:
        findings += outliers(quality, site.history)
        findings += deviations(scanned, site.reference, site.checks.tolerance_percent)
    return SeriesOutcome(findings=tuple(findings), quality=quality, parameters=scanned)
