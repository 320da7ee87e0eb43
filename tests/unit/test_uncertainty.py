import numpy as np
import pytest

from qcnode.uncertainty.calibration import calibrate, fit_temperature, softmax
from qcnode.uncertainty.ensemble import pool


def test_pooling_gives_the_moments_of_the_mixture():
    estimate = pool([1, 3], [2, 6])
    assert (estimate.mean, estimate.aleatoric, estimate.epistemic) == (2, 4, 1)
    assert estimate.sd == pytest.approx(5**0.5)


def test_calibration_finds_the_true_scale_and_flags_no_one_for_size():
    rng = np.random.default_rng(0)
    truths = rng.uniform(1, 15, 4000)
    sds = 0.02 * truths * rng.lognormal(0, 0.1, len(truths))
    values = truths + rng.normal(0, 3 * sds)
    calibration = calibrate(values, sds, truths, people=4000)
    assert calibration.scale == pytest.approx(3, rel=0.05)
    assert not calibration.is_unusual(15, 3 * 0.02 * 15)
    assert calibration.is_unusual(2, 3 * 0.02 * 15)
    assert calibrate(values, sds, truths, people=4).scale == pytest.approx(
        3 * 2.776 / 1.96, rel=0.05
    )


def test_temperature_undoes_overconfidence():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (3000, 4))
    labels = [rng.choice(4, p=odds) for odds in softmax(logits)]
    assert fit_temperature(2 * logits, labels) == pytest.approx(2, rel=0.1)
