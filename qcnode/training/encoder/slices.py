"""A labelled slice, and batches of them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from qcnode.domain.vocabulary import Anatomy, Contrast, Plane

CLASSES: dict[str, list[str]] = {
    "anatomy": list(Anatomy),
    "contrast": list(Contrast),
    "plane": list(Plane),
    "fat": ["bright", "suppressed"],
}
"""By head."""


@dataclass(frozen=True, kw_only=True)
class Slice:
    image: NDArray[np.float16]
    source: str
    person: str
    series: str
    labels: dict[str, str]
    """By head. An empty label is one that is not known."""
    foreign: bool = False


def labelled(**labels: str) -> dict[str, str]:
    return dict.fromkeys(CLASSES, "") | labels


def balanced_odds(slices: Sequence[Slice]) -> NDArray[np.float64]:
    """How often to draw each slice, so that no one source or class fills the batches."""
    kinds = [(one.source, one.labels["anatomy"], one.labels["contrast"]) for one in slices]
    sizes = Counter(kinds)
    odds = np.array([max(sizes[kind], 8) ** -0.5 for kind in kinds])
    return np.asarray(odds / odds.sum())


def as_batch(slices: Sequence[Slice]) -> torch.Tensor:
    return torch.from_numpy(np.stack([one.image for one in slices])).float()[:, None]
