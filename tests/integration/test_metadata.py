"""Anatomy and contrast by the shipped model, on a head that it has not learnt from."""

from dataclasses import replace

import numpy as np
import pytest

from qcnode.analyses import analyse_series
from qcnode.domain.results import Fault
from qcnode.domain.vocabulary import Severity, Verdict
from qcnode.simulation.samples import T1_BRAIN, T2_BRAIN, head
from tests.support.images import edit, read_series, write_head


@pytest.fixture
def analyse(tmp_path, site):
    def analyse(acquisition=T1_BRAIN, **values):
        (series,) = read_series(*edit(write_head(tmp_path, head(acquisition)), **values))
        return analyse_series(series, site)

    return analyse


def test_the_prediction_comes_from_the_pixels_alone(analyse):
    right, wrong = analyse(), analyse(replace(T2_BRAIN, body_part="KNEE"))
    for (stack,) in (right.stacks, wrong.stacks):
        assert (stack.anatomy.predicted, stack.contrast.predicted) == ("brain", "T1")
    assert not right.findings
    assert [one.code for one in wrong.findings] == [Fault.ANATOMY_MISMATCH, Fault.CONTRAST_MISMATCH]
    assert 'says knee (body part "KNEE"), but the pixels show brain' in wrong.findings[0].message


def test_a_localizer_gets_only_a_remark(analyse):
    result = analyse(replace(T1_BRAIN, body_part="KNEE", description="localizer"))
    assert [one.severity for one in result.findings] == [Severity.INFO]
    assert result.verdict is Verdict.PASSED


def test_a_class_that_the_model_has_not_seen_is_not_ruled_out(analyse):
    assert not analyse(replace(T1_BRAIN, body_part="ELBOW")).findings


@pytest.mark.parametrize(
    ("brightest", "fault"), [(1, Fault.BLANK_IMAGE), (4000, Fault.UNFAMILIAR_IMAGE)]
)
def test_no_image_gets_no_prediction(analyse, brightest, fault):
    pixels = np.random.default_rng(0).integers(brightest, size=(256, 256)).astype("<u2")
    result = analyse(PixelData=pixels.tobytes())
    assert [one.code for one in result.findings] == [fault]
    assert result.stacks[0].anatomy.predicted == "unknown"


def test_ct_under_an_mr_header_is_unfamiliar(cases, site, tmp_path):
    copies = [tmp_path / path.name for path in (cases / "other_ct_chest").iterdir()]
    for copy in copies:
        copy.write_bytes((cases / "other_ct_chest" / copy.name).read_bytes())
    (series,) = read_series(*edit(copies, SOPClassUID="1.2.840.10008.5.1.4.1.1.4", Modality="MR"))
    assert [one.code for one in analyse_series(series, site).findings] == [Fault.UNFAMILIAR_IMAGE]


def test_a_header_that_contradicts_itself_is_flagged(analyse):
    result = analyse(replace(T2_BRAIN, description="t1_se_sag"))
    assert [one.code for one in result.findings] == [Fault.HEADER_CONTRADICTION]


def test_fat_suppression_that_the_pixels_lack_is_flagged(cases, site):
    """These slices were trained on: this shows that the check works, not how well."""
    (series,) = read_series(cases / "siemens_vd_prostate_t2_axial")
    (stack,) = series.stacks
    promised = replace(stack, acquisition=replace(stack.acquisition, fat_suppression=True))
    assert not analyse_series(series, site).findings
    (finding,) = analyse_series(replace(series, stacks=(promised,)), site).findings
    assert finding.code is Fault.SUPPRESSION_MISSING
