"""Making stated uncertainty agree with the errors on held-out data."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from qcnode.domain.results import Measurement
from qcnode.domain.vocabulary import Quantity
from qcnode.uncertainty.agreement import Comparison, Floats
from qcnode.uncertainty.ensemble import Z_95, Estimate

ON_SIMULATION = "simulated scans, not on patients"
ON_REFERENCES = "{} of this site's references"
UNUSUAL = "the model is much less sure than is usual at this value"


@dataclass(frozen=True, kw_only=True)
class Calibration:
    """For one regression target."""

    scale: float
    """What the ensemble's SD is multiplied by."""
    usual_sd: tuple[float, float]
    """The calibrated SD that is usual at a value: a factor, and the power of the value."""
    unusual_above: float
    """An SD beyond this multiple of the usual one is flagged. Size alone then flags no one."""
    on: str

    def is_unusual(self, estimate: Estimate) -> bool:
        factor, power = self.usual_sd
        usual = factor * max(estimate.mean, 0.1) ** power
        return bool(estimate.sd * self.scale > self.unusual_above * usual)

    def measurement(
        self, quantity: Quantity, estimate: Estimate, *, least_sd: float = 0, lowest: float = 0
    ) -> Measurement:
        value, sd = estimate.mean, max(estimate.sd * self.scale, least_sd)
        return Measurement(
            quantity=quantity,
            value=round(value, 3),
            sd=round(sd, 3),
            lower=round(min(value, max(lowest, value - Z_95 * sd)), 3),
            upper=round(value + Z_95 * sd, 3),
            epistemic_share=round(estimate.epistemic / (estimate.sd**2 or 1), 3),
            uncertain=self.is_unusual(estimate),
            calibrated_on=self.on,
        )


def calibrate(held_out: Comparison, *, people: int, on: str) -> Calibration:
    """Scale so that 95% of errors fall within 1.96 SD.

    Studies of one person share much of their error, so the scale is widened as Student's t would
    widen it for that few independent people.
    """
    from scipy import stats  # noqa: PLC0415 (slow to import, and service never calibrates)

    widening = stats.t.ppf(0.975, people) / Z_95
    scale = float(np.sqrt(np.mean((held_out.errors / held_out.sds) ** 2)) * widening)
    size, spread = np.log(np.maximum(held_out.values, 0.1)), np.log(scale * held_out.sds)
    power = float(np.clip(stats.linregress(size, spread).slope, 0, 1)) if np.ptp(size) else 0.0
    residuals = spread - power * size
    return Calibration(
        scale=scale,
        usual_sd=(float(np.exp(residuals.mean())), power),
        unusual_above=float(max(2.0, np.exp(3.5 * residuals.std()))),
        on=on,
    )


def softmax(logits: ArrayLike, axis: int = -1) -> Floats:
    values = np.asarray(logits)
    odds = np.exp(values - values.max(axis=axis, keepdims=True))
    return np.asarray(odds / odds.sum(axis=axis, keepdims=True))


def fit_temperature(logits: Floats, labels: ArrayLike) -> float:
    """The divisor of the logits that makes the true labels most likely (Guo et al., 2017)."""
    rows = np.arange(len(logits))
    return float(
        max(
            np.geomspace(0.3, 4, 120),
            key=lambda temperature: np.log(
                softmax(logits / temperature)[rows, np.asarray(labels)]
            ).sum(),
        )
    )
