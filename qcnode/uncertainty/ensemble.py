"""Pooling the Gaussians of an ensemble's members."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

Z_95 = 1.959964


@dataclass(frozen=True)
class Estimate:
    mean: float
    aleatoric: float
    """The variance that the members expect from the data."""
    epistemic: float
    """The variance between the members."""

    @property
    def sd(self) -> float:
        return float(np.sqrt(self.aleatoric + self.epistemic))


def pool(means: ArrayLike, variances: ArrayLike) -> Estimate:
    """The mean and variance of an equal mixture (Lakshminarayanan et al., 2017)."""
    values = np.asarray(means, np.float64)
    return Estimate(
        float(values.mean()), float(np.mean(np.asarray(variances))), float(values.var())
    )
