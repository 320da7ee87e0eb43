"""Setting the classifier's temperatures and thresholds."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from qcnode.analyses.metadata.claims import claim_of
from qcnode.analyses.metadata.classifier import REGIONS, Evidence, embed, region_of, weigh
from qcnode.domain.errors import ModelError
from qcnode.domain.grouping import grouped
from qcnode.inference.models import Model
from qcnode.training.encoder.slices import CLASSES, Slice
from qcnode.uncertainty.calibration import fit_temperature, softmax

_FALSE_MISMATCHES = 0.025
_FALSE_FOREIGN = 0.005
_NEVER_ABOVE = 0.1  # a header with one chance in ten of being right is not ruled out


@dataclass(frozen=True)
class Case:
    """A series, with what the model makes of it."""

    first: Slice
    evidence: Evidence


def look_at(model: Model, slices: Sequence[Slice]) -> list[Case]:
    cases = []
    for series in grouped(slices, lambda one: one.series):
        images = np.stack([one.image for one in series], dtype=np.float32)
        cases.append(Case(series[0], weigh(model, embed(model, images))))
    return cases


def calibrate_classifier(model: Model, tuning: Sequence[Slice]) -> dict[str, object]:
    cases = [case for case in look_at(model, tuning) if not case.first.foreign]
    if not cases:
        raise ModelError("too few people to hold some out for calibration")
    fitted = {
        head: _calibrate(head, classes, cases)
        for head, classes in model.description["classes"].items()
    }
    foreign = [case.evidence.logits["foreign"][0] for case in cases]
    return {
        "temperature": {head: temperature for head, (temperature, _) in fitted.items()},
        "ruled_out_below": {head: threshold for head, (_, threshold) in fitted.items()},
        "foreign_above": max(0.0, float(np.quantile(foreign, 1 - _FALSE_FOREIGN))),
        # Other sites lie further from the training data than any of these, hence the margin.
        "unlike_below": 0.9 * min(case.evidence.likeness for case in cases),
    }


def _calibrate(
    head: str, classes: list[str], cases: Sequence[Case]
) -> tuple[float, dict[str, float]]:
    """The temperature, and for each region the probability below which few right headers fall."""
    thresholds = dict.fromkeys(REGIONS, 0.0)  # with nothing to calibrate on, there is no alarm
    labelled = [case for case in cases if case.first.labels[head]]
    if not labelled:
        return 1.0, thresholds
    logits = np.array([case.evidence.logits[head] for case in labelled])
    temperature = fit_temperature(
        logits, [classes.index(one.first.labels[head]) for one in labelled]
    )
    agreements = defaultdict(list)
    for case, odds in zip(labelled, softmax(logits / temperature), strict=True):
        seen = CLASSES["anatomy"][case.evidence.logits["anatomy"].argmax()]
        covers = claim_of(head, case.first.labels[head], seen).covers
        agreements[region_of(seen)].append(float(odds[np.isin(classes, [*covers])].sum()))
    for region, values in agreements.items():
        thresholds[region] = min(_NEVER_ABOVE, sorted(values)[int(_FALSE_MISMATCHES * len(values))])
    return temperature, thresholds
