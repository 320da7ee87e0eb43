from dataclasses import replace

import numpy as np
import pytest

from qcnode.analyses import quality
from qcnode.analyses.quality.history import ENOUGH_HISTORY, outliers
from qcnode.analyses.quality.measures import measure_quality
from qcnode.analyses.site import Site
from qcnode.domain.results import Fault, ImageQuality
from qcnode.settings.analysis import Checks
from qcnode.simulation import artefacts
from qcnode.simulation.samples import head
from tests.support.images import edit, read_series, write_head

HEAD = head().volumes[0].slices[0]()
RNG = np.random.default_rng(0)
DISC = 1000 * (np.hypot(*(np.indices((200, 200)) - 100)) < 45).astype(np.float32)


def test_a_phantoms_snr_and_ghosting_are_the_true_ones():
    measured = measure_quality([artefacts.with_noise(DISC, 0.02, RNG)])
    assert measured.snr == pytest.approx(50, rel=0.1)
    assert measured.ghosting < 0.2
    # The ghost is spread over all the air above and below the disc.
    share_of_air = DISC.astype(bool).sum() / (105 * 95)
    assert measure_quality([artefacts.with_ghost(DISC, 0.1)]).ghosting == pytest.approx(
        10 * share_of_air, rel=0.1
    )


@pytest.mark.parametrize(
    ("spoiled", "measure", "worse"),
    [
        (artefacts.with_noise(HEAD, 0.05, RNG), "snr", -1),
        (artefacts.with_ghost(HEAD, 0.1), "ghosting", 1),
        (artefacts.with_motion(HEAD, 2, RNG), "ghosting", 1),
        (sum(np.roll(HEAD, shift, axis=0) for shift in range(4)), "sharpness", -1),
        (artefacts.with_shading(HEAD, 0.9), "non_uniformity", 1),
    ],
)
def test_each_measure_responds_to_its_fault_on_a_real_slice(spoiled, measure, worse):
    before, after = (getattr(measure_quality([image]), measure) for image in (HEAD, spoiled))
    assert worse * np.log(after / before) > 0.15


def test_a_series_is_judged_by_its_own_protocols_history():
    def record(snr):
        return ImageQuality(snr=snr, ghosting=None, sharpness=0.5, non_uniformity=20)

    good, poor = (
        [record(usual * RNG.lognormal(0, 0.08)) for _ in range(ENOUGH_HISTORY)]
        for usual in (40, 15)
    )
    assert "SNR is 15, against a usual" in next(outliers(record(15), good)).message
    assert not list(outliers(record(15), poor))
    assert not list(outliers(record(40), poor))
    assert not list(outliers(record(15), good[1:]))


@pytest.fixture
def inspect(tmp_path, models):
    def inspect(site=None, positions=(0, 1, 2, 3, 4), **values):
        (series,) = read_series(*edit(write_head(tmp_path, head(slices=positions)), **values))
        return quality.inspect(series, site or Site(models))

    return inspect


def stored(pixels):
    return pixels.astype("<u2").tobytes()


@pytest.mark.parametrize(
    ("change", "faults"),
    [
        ({}, []),
        ({"positions": (0, 1, 3, 4)}, [Fault.MISSING_SLICES]),
        ({"positions": (0, 1, 2, 2, 3)}, [Fault.DOUBLED_SLICES]),
        ({"positions": (0, 1, 2, 3.5)}, [Fault.UNEVEN_SPACING]),
        ({"PatientID": lambda index: str(index // 3)}, [Fault.MIXED_PATIENTS]),
        ({"PixelData": lambda index: stored(HEAD * (index != 2))}, [Fault.BLANK_IMAGE]),
        ({"PixelData": lambda index: stored(HEAD * (index != 0))}, []),
        ({"PixelData": stored(np.minimum(HEAD, 130))}, [Fault.CLIPPED_IMAGE]),
    ],
)
def test_faults_of_a_series(inspect, change, faults):
    assert [one.code for one in inspect(**change).findings] == faults


def test_deviations_beyond_the_tolerance_are_named(inspect, models):
    site = Site(models, reference=inspect().parameters)
    assert not inspect(site, (0, 1, 2), RepetitionTime=600).findings
    (finding,) = inspect(site, EchoTime=15, ScanOptions="FS").findings
    assert finding.message.endswith("TE is 15 ms, not 12 ms; fat suppression is on, not off.")
    assert not inspect(
        replace(site, checks=Checks(tolerance_percent={"echo_ms": 30})), EchoTime=15
    ).findings
