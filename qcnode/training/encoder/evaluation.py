"""How well a classifier does, per series, on slices that it was neither trained nor tuned on."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from qcnode.analyses.metadata.claims import claim_of
from qcnode.analyses.metadata.classifier import Belief, believe
from qcnode.analyses.metadata.compare import is_ruled_out
from qcnode.domain.vocabulary import UNKNOWN, Anatomy
from qcnode.inference.models import Model
from qcnode.training.encoder.calibration import look_at
from qcnode.training.encoder.plots import Answers
from qcnode.training.encoder.slices import Slice

_HEADS = ("anatomy", "contrast")
_CLASS_COUNTS_FROM = 5

Seen = Sequence[tuple[Slice, Belief]]


def classify(model: Model, slices: Sequence[Slice]) -> Seen:
    return [(case.first, believe(model, case.evidence)) for case in look_at(model, slices)]


def answers(seen: Seen, heads: Sequence[str] = _HEADS) -> Answers:
    return {
        head: [
            (one.labels[head], belief.best(head), max(belief.probabilities[head].values()))
            if belief.familiar
            else (one.labels[head], UNKNOWN, 0.0)
            for one, belief in seen
            if one.labels[head]
        ]
        for head in heads
    }


def score(model: Model, seen: Seen) -> dict[str, object]:
    """Shares are given with how many series they are of. `unknown` counts as a miss."""
    figures: dict[str, object] = {}
    for head, rows in answers(seen, (*_HEADS, "plane")).items():
        labels = np.array([label for label, _, _ in rows])
        right = np.array([label == predicted for label, predicted, _ in rows])
        by_class = {str(name): right[labels == name] for name in np.unique(labels)}
        figures[head] = {
            "accuracy": _share(right),
            "mean_over_classes": _share(
                [one.mean() for one in by_class.values() if len(one) >= _CLASS_COUNTS_FROM]
            ),
            "by_class": {name: _share(hits) for name, hits in by_class.items()},
        }
    people = [
        pair
        for pair in seen
        if not pair[0].foreign and pair[0].labels["anatomy"] != Anatomy.PHANTOM
    ]
    body = [pair for pair in people if pair[0].labels["anatomy"] != Anatomy.BRAIN]
    return figures | {
        "right_headers_flagged": _share([_false_alarm(model, *pair) for pair in people]),
        "wrong_headers_caught": {
            head: _share([_caught(model, head, *pair) for pair in people if pair[0].labels[head]])
            for head in _HEADS
        },
        "suppression_called_missing_when_fat_is": {
            label: _share(
                [
                    _alarm(model, "fat", "suppressed", belief)
                    for one, belief in body
                    if one.labels["fat"] == label
                ]
            )
            for label in ("bright", "suppressed")
        },
        "mr_called_unfamiliar": _share([not belief.familiar for _, belief in people]),
        "foreign_called_unfamiliar": _share(
            [not belief.familiar for one, belief in seen if one.foreign]
        ),
    }


def _alarm(model: Model, head: str, header: str, belief: Belief) -> bool:
    return belief.familiar and is_ruled_out(
        model, head, claim_of(head, header, belief.best("anatomy")), belief
    )


def _false_alarm(model: Model, one: Slice, belief: Belief) -> bool:
    return not belief.familiar or any(
        _alarm(model, head, one.labels[head], belief) for head in _HEADS if one.labels[head]
    )


def _caught(model: Model, head: str, one: Slice, belief: Belief) -> float:
    """Of all the headers that disagree with its label, the share that raises a mismatch."""
    wrong = [
        header
        for header in model.description["classes"][head]
        if header != Anatomy.PHANTOM
        and one.labels[head] not in claim_of(head, header, one.labels["anatomy"]).covers
    ]
    return float(np.mean([_alarm(model, head, header, belief) for header in wrong]))


def _share(values: ArrayLike) -> str:
    shares = np.asarray(values)
    return f"{shares.mean():.1%} of {shares.size}" if shares.size else "none to judge by"
