"""Making stated uncertainty agree with the errors on held-out data."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]


@dataclass(frozen=True, kw_only=True)
class Calibration:
    """For one regression target."""

    scale: float
    """What the ensemble's SD is multiplied by."""
    usual_sd: tuple[float, float]
    """The calibrated SD that is usual at a value: a factor, and the power of the value."""
    unusual_above: float
    """An SD beyond this multiple of the usual one is flagged. Size alone then flags no one."""

    def is_unusual(self, value: float, calibrated_sd: float) -> bool:
        factor, power = self.usual_sd
        return bool(calibrated_sd > self.unusual_above * factor * max(value, 0.1) ** power)


def calibrate(values: ArrayLike, sds: ArrayLike, truths: ArrayLike, *, people: int) -> Calibration:
    """Scale so that 95% of errors fall within 1.96 SD.

    Studies of one person share much of their error, so the scale is widened as Student's t would
    widen it for that few independent people.
    """
    from scipy import stats  # noqa: PLC0415 (slow to import, and service never calibrates)

    value, sd, truth = (np.asarray(one, np.float64) for one in (values, sds, truths))
    widening = stats.t.ppf(0.975, people) / stats.norm.ppf(0.975)
    scale = float(np.sqrt(np.mean(((value - truth) / sd) ** 2)) * widening)
    size, spread = np.log(np.maximum(value, 0.1)), np.log(scale * sd)
    power = float(np.clip(np.polyfit(size, spread, 1)[0], 0, 1))
    residuals = spread - power * size
    return Calibration(
        scale=scale,
        usual_sd=(float(np.exp(residuals.mean())), power),
        unusual_above=float(max(2.0, np.exp(3.5 * residuals.std()))),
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
