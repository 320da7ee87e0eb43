"""How well estimates, and the SDs that come with them, agree with references."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike, NDArray

from qcnode.uncertainty.ensemble import Z_95

Floats = NDArray[np.float64]

LEVELS = np.linspace(0.01, 0.99, 50)
REMOVED = np.linspace(0, 0.9, 19)


@dataclass(frozen=True)
class Comparison:
    values: Floats
    sds: Floats
    truths: Floats

    @classmethod
    def of(cls, rows: Sequence[tuple[float, float, float]]) -> "Comparison":
        return cls(*np.array(rows, np.float64).T)

    @property
    def errors(self) -> Floats:
        return self.values - self.truths

    @property
    def limits_of_agreement(self) -> tuple[float, float]:
        bias, reach = float(self.errors.mean()), Z_95 * float(self.errors.std())
        return bias - reach, bias + reach

    @property
    def icc(self) -> float:
        """Two-way, for the absolute agreement of single values: Shrout and Fleiss's ICC(2,1)."""
        count = len(self.values)
        between = 2 * np.var((self.values + self.truths) / 2, ddof=1)
        residual, bias = np.var(self.errors, ddof=1) / 2, count * self.errors.mean() ** 2 / 2
        return float((between - residual) / (between + residual + 2 * (bias - residual) / count))

    def coverage(self, levels: ArrayLike) -> Floats:
        reaches = [NormalDist().inv_cdf((1 + level) / 2) for level in np.ravel(levels)]
        return np.asarray((np.abs(self.errors) <= np.outer(reaches, self.sds)).mean(axis=1))

    def sparsified(self, by: Floats) -> Floats:
        """The mean absolute error after each share in REMOVED is taken out, highest `by` first."""
        errors = np.abs(self.errors)[np.argsort(by)]
        return np.array(
            [errors[: max(1, round((1 - one) * len(errors)))].mean() for one in REMOVED]
        )

    @property
    def figures(self) -> dict[str, object]:
        size = np.maximum(np.abs(self.truths), 1e-9)
        figures = {
            "mae": np.abs(self.errors).mean(),
            "mape_percent": 100 * np.abs(self.errors / size).mean(),
            "bias": self.errors.mean(),
            "covered_percent": 100 * self.coverage(0.95)[0],
            "median_half_width_percent": 100 * np.median(Z_95 * self.sds / size),
            "mae_of_the_surer_half": self.sparsified(self.sds)[len(REMOVED) // 2 + 1],
        }
        if np.ptp(self.truths):
            figures |= {"icc": self.icc, "r2": 1 - np.mean(self.errors**2) / self.truths.var()}
        return {
            "count": len(self.values),
            **{name: round(float(value), 3) for name, value in figures.items()},
            "limits_of_agreement": [round(one, 3) for one in self.limits_of_agreement],
        }
