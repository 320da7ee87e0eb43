import numpy as np
import pytest

from qcnode.uncertainty.agreement import Comparison
from qcnode.uncertainty.calibration import calibrate, fit_temperature, softmax
from qcnode.uncertainty.ensemble import Estimate, pool


def test_pooling_gives_the_moments_of_the_mixture():
    estimate = pool([1, 3], [2, 6])
    assert (estimate.mean, estimate.aleatoric, estimate.epistemic) == (2, 4, 1)
    assert estimate.sd == pytest.approx(5**0.5)


def test_calibration_finds_the_true_scale_and_flags_no_one_for_size():
    rng = np.random.default_rng(0)
    truths = rng.uniform(1, 15, 4000)
    sds = 0.02 * truths * rng.lognormal(0, 0.1, len(truths))
    values = truths + rng.normal(0, 3 * sds)
    held_out = Comparison(values, sds, truths)
    calibration = calibrate(held_out, people=4000, on="")
    assert calibration.scale == pytest.approx(3, rel=0.05)
    assert not calibration.is_unusual(Estimate(15, 0.3**2, 0))
    assert calibration.is_unusual(Estimate(2, 0.3**2, 0))
    assert calibrate(held_out, people=4, on="").scale == pytest.approx(3 * 2.776 / 1.96, rel=0.05)


def test_temperature_undoes_overconfidence():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (3000, 4))
    labels = [rng.choice(4, p=odds) for odds in softmax(logits)]
    assert fit_temperature(2 * logits, labels) == pytest.approx(2, rel=0.1)


def test_agreement_figures():
    """The first two judges of Shrout and Fleiss's example, worked by hand."""
    one = Comparison(
        np.array([9.0, 6, 8, 7, 10, 6]), np.arange(1.0, 7), np.array([2.0, 1, 4, 1, 5, 2])
    )
    assert one.icc == pytest.approx(0.1257, abs=1e-4)
    assert one.figures["mae"] == pytest.approx(31 / 6, abs=1e-3)
    assert one.coverage(0.95) == pytest.approx(4 / 6)
    assert one.sparsified(np.abs(one.errors))[[0, -1]] == pytest.approx([31 / 6, 4])
