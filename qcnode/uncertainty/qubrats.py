"""The QU-BraTS metric (Mehta et al., 2020): does leaving out uncertain voxels leave out errors?"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

THRESHOLDS = np.linspace(0, 100, 41)
_EPSILON = float(np.finfo(np.float32).eps)
_CHUNK = 1 << 18  # stays in the processor's cache
_HALF_STEPS = 201

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Curves:
    """At each threshold: Dice of the voxels kept, and the shares of right voxels filtered out."""

    dice: Floats
    ftp: Floats
    ftn: Floats

    @property
    def figures(self) -> dict[str, float]:
        dice, ftp, ftn = (
            float(np.trapezoid(curve, THRESHOLDS)) / 100
            for curve in (self.dice, self.ftp, self.ftn)
        )
        return {
            "dice_auc": dice,
            "ftp_auc": ftp,
            "ftn_auc": ftn,
            "score": (dice + 2 - ftp - ftn) / 3,
            "score_without_uncertainty": (float(self.dice[-1]) + 2) / 3,
            "dice": float(self.dice[-1]),
        }


def curves(truth: Mask, prediction: Mask, uncertainty: NDArray[np.generic], brain: Mask) -> Curves:
    """`uncertainty` is from 0 to 100. One histogram gives every threshold's counts."""
    if np.isfortran(uncertainty):  # as nibabel gives it, which would be slow to flatten
        truth, prediction, uncertainty, brain = truth.T, prediction.T, uncertainty.T, brain.T
    flat: list[NDArray[Any]] = [one.ravel() for one in (truth, prediction, uncertainty, brain)]
    counts = np.zeros(8 * _HALF_STEPS, np.int64)
    for start in range(0, truth.size, _CHUNK):
        true, predicted, doubt, inside = (one[start : start + _CHUNK] for one in flat)
        kind = inside * np.uint8(4) + true * np.uint8(2) + predicted
        matters = kind > 0
        # Doubling is exact, where dividing by the thresholds' step would round.
        halves = np.ceil(doubt[matters] * np.float32(2)).astype(np.intp)
        counts += np.bincount(halves * 8 + kind[matters], minlength=len(counts))

    kept = counts.reshape(_HALF_STEPS, 2, 2, 2).cumsum(axis=0)[::5]  # by inside, true, predicted
    anywhere = kept.sum(axis=1)
    overlap, wrong = 2 * anywhere[:, 1, 1], anywhere[:, 0, 1] + anywhere[:, 1, 0]
    dice = np.divide(overlap, overlap + wrong, out=np.ones(len(kept)), where=overlap + wrong > 0)
    ftp, ftn = (
        (right[-1] - right) / (right[-1] + _EPSILON)
        for right in (kept[:, 1, 1, 1], kept[:, 1, 0, 0])
    )
    return Curves(dice, ftp, ftn)


def mean_curves(cases: list[Curves]) -> Curves:
    return Curves(*np.mean([(one.dice, one.ftp, one.ftn) for one in cases], axis=0))


def entropy(probability: ArrayLike) -> Floats:
    """Of a yes-or-no prediction, in whole numbers from 0 to 100 as the challenge takes it."""
    p = np.clip(np.asarray(probability, np.float64), 1e-9, 1 - 1e-9)
    return np.asarray(np.rint(-100 * (p * np.log2(p) + (1 - p) * np.log2(1 - p))))
