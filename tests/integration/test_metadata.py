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
def analyse(tmp_path, models):
    def analyse(acquisition=T1_BRAIN, **values):
        (series,) = read_series(*edit(write_head(tmp_path, head(acquisition)), **values))
        return analyse_series(series, models)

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


@pytest.mark.parametrize("brightest", [1, 4000], ids=["blank", "noise"])
def test_no_image_is_unfamiliar(analyse, brightest):
    pixels = np.random.default_rng(0).integers(brightest, size=(256, 256)).astype("<u2")
    result = analyse(PixelData=pixels.tobytes())
    assert [one.code for one in result.findings] == [Fault.UNFAMILIAR_IMAGE]
    assert result.stacks[0].anatomy.predicted == "unknown"


def test_ct_under_an_mr_header_is_unfamiliar(cases, models, tmp_path):
    copies = [tmp_path / path.name for path in (cases / "other_ct_chest").iterdir()]
    for copy in copies:
        copy.write_bytes((cases / "other_ct_chest" / copy.name).read_bytes())
    (series,) = read_series(*edit(copies, SOPClassUID="1.2.840.10008.5.1.4.1.1.4", Modality="MR"))
    assert [one.code for one in analyse_series(series, models).findings] == [Fault.UNFAMILIAR_IMAGE]
