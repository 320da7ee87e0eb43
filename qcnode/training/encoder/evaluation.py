"""How well a classifier does, per series, on slices that it was neither trained nor tuned on."""

from collections.abc import Sequence

import numpy as np

from qcnode.analyses.metadata.classifier import Belief, believe
from qcnode.analyses.metadata.compare import is_ruled_out
from qcnode.inference.models import Model
from qcnode.training.encoder.calibration import claim_of, look_at
from qcnode.training.encoder.slices import Slice

_HEADS = ("anatomy", "contrast")
_CLASS_COUNTS_FROM = 5


def evaluate_classifier(model: Model, slices: Sequence[Slice]) -> dict[str, object]:
    """Shares are given with how many series they are of. `unknown` counts as a miss."""
    seen = [(case.first, believe(model, case.evidence)) for case in look_at(model, slices)]
    mr = [(one, belief) for one, belief in seen if not one.foreign]
    figures: dict[str, object] = {}
    for head in _HEADS:
        labelled = [(one, belief) for one, belief in mr if one.labels[head]]
        labels = np.array([one.labels[head] for one, _ in labelled])
        right = np.array(
            [belief.familiar and belief.best(head) == one.labels[head] for one, belief in labelled]
        )
        by_class = {str(name): right[labels == name] for name in np.unique(labels)}
        figures[head] = {
            "accuracy": _share(right),
            "mean_over_classes": _share(
                [hits.mean() for hits in by_class.values() if len(hits) >= _CLASS_COUNTS_FROM]
            ),
            "by_class": {name: _share(hits) for name, hits in by_class.items()},
            "wrong_headers_caught": _share(
                [_caught(model, head, one, belief) for one, belief in labelled]
            ),
        }
    figures["right_headers_flagged"] = _share(
        [
            not belief.familiar
            or any(
                _alarm(model, head, one.labels[head], belief) for head in _HEADS if one.labels[head]
            )
            for one, belief in mr
            if one.labels["anatomy"] != "phantom"
        ]
    )
    figures["mr_called_unfamiliar"] = _share([not belief.familiar for _, belief in mr])
    figures["foreign_called_unfamiliar"] = _share(
        [not belief.familiar for one, belief in seen if one.foreign]
    )
    return figures


def _alarm(model: Model, head: str, header: str, belief: Belief) -> bool:
    return is_ruled_out(
        model, head, claim_of(head, header, belief.best("anatomy")), belief.probabilities[head]
    )


def _caught(model: Model, head: str, one: Slice, belief: Belief) -> float:
    """Of all the headers that disagree with its label, the share that raises a mismatch."""
    wrong = [
        header
        for header in model.description["classes"][head]
        if one.labels[head] not in claim_of(head, header, one.labels["anatomy"]).covers
        and header != "phantom"
    ]
    return float(
        np.mean([belief.familiar and _alarm(model, head, header, belief) for header in wrong])
    )


def _share(values: Sequence[float] | np.ndarray) -> str:
    return f"{np.mean(values):.1%} of {len(values)}" if len(values) else "none to judge by"
