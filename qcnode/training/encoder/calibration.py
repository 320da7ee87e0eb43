"""Setting the classifier's temperatures and thresholds."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from qcnode.analyses.metadata.claims import Claim, claimed_anatomy, contrast_covers
from qcnode.analyses.metadata.classifier import Evidence, embed, weigh
from qcnode.domain.errors import ModelError
from qcnode.domain.grouping import grouped
from qcnode.domain.stack import Acquisition
from qcnode.inference.models import Model
from qcnode.training.encoder.slices import Slice
from qcnode.uncertainty.calibration import fit_temperature, softmax

_FALSE_ALARMS = 0.01
_NEVER_ABOVE = 0.1  # a header with one chance in ten of being right is not ruled out


@dataclass(frozen=True)
class Case:
    """A series, with what the model makes of it."""

    first: Slice
    evidence: Evidence


def halves(slices: Sequence[Slice]) -> tuple[list[Slice], list[Slice]]:
    """By person: one half to tune on, and one to report on."""
    tuning = [one for one in slices if zlib.crc32(one.person.encode()) % 2 == 0]
    return tuning, [one for one in slices if zlib.crc32(one.person.encode()) % 2]


def look_at(model: Model, slices: Sequence[Slice]) -> list[Case]:
    return [
        Case(
            series[0],
            weigh(model, embed(model, np.stack([one.image for one in series], dtype=np.float32))),
        )
        for series in grouped(slices, lambda one: one.series)
    ]


def claim_of(head: str, label: str, anatomy: str) -> Claim:
    """What a header that simply names `label` would claim."""
    if head == "contrast":
        return Claim(label=label, covers=contrast_covers(label, anatomy), basis="")
    claim = claimed_anatomy(Acquisition(body_part=label))
    assert claim is not None
    return claim


def calibrate_classifier(model: Model, tuning: Sequence[Slice]) -> dict[str, object]:
    cases = [case for case in look_at(model, tuning) if not case.first.foreign]
    temperature, ruled_out_below = {}, {}
    for head, classes in model.description["classes"].items():
        labelled = [case for case in cases if case.first.labels[head] in classes]
        if not labelled:
            raise ModelError(f"no slice of the val split has a label for {head}")
        logits = np.array([case.evidence.logits[head] for case in labelled])
        temperature[head] = fit_temperature(
            logits, [classes.index(one.first.labels[head]) for one in labelled]
        )
        if head != "plane":
            agreement = [
                odds[
                    np.isin(
                        classes,
                        [
                            *claim_of(
                                head, one.first.labels[head], one.first.labels["anatomy"]
                            ).covers
                        ],
                    )
                ].sum()
                for one, odds in zip(labelled, softmax(logits / temperature[head]), strict=True)
            ]
            ruled_out_below[head] = min(_NEVER_ABOVE, float(np.quantile(agreement, _FALSE_ALARMS)))
    foreign = [case.evidence.logits["foreign"][0] for case in cases]
    return {
        "temperature": temperature,
        "ruled_out_below": ruled_out_below,
        "foreign_above": max(0.0, float(np.quantile(foreign, 1 - _FALSE_ALARMS / 2))),
        # Other sites lie further from the training data than any of these, hence the margin.
        "unlike_below": 0.9 * min(case.evidence.likeness for case in cases),
    }
