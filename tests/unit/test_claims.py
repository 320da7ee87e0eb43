import json

import pytest
from pydicom import Dataset

from qcnode.analyses.metadata.claims import claimed_anatomy, claimed_contrast
from qcnode.domain.stack import Acquisition
from qcnode.domain.vocabulary import Anatomy
from qcnode.imaging.acquisition import read_acquisition, read_b_value
from qcnode.imaging.tags import Tags


def spin_echo(tr, te, ti=None, **more):
    sequence = ("SE", "IR") if ti else ("SE",)
    return Acquisition(
        scanning_sequence=sequence, repetition_ms=tr, echo_ms=te, inversion_ms=ti, **more
    )


@pytest.mark.parametrize("anatomy", Anatomy)
def test_each_anatomy_can_be_claimed_by_its_name(anatomy):
    assert claimed_anatomy(Acquisition(body_part=anatomy.upper())).label == anatomy


@pytest.mark.parametrize(
    ("header", "label", "agrees", "disagrees"),
    [
        ({"body_part": "HEAD"}, "brain", "neck", "knee"),
        ({"body_part": "PROSTATE"}, "pelvis", "hip", "abdomen"),
        ({"body_part": "CSPINE"}, "spine", "neck", "brain"),
        ({"body_part": "EXTREMITY"}, None, "calf", "brain"),
        ({"body_part": "KNEE", "description": "brain t2"}, "knee", "knee", "brain"),
        ({"description": "Épaule_droite"}, "shoulder", "shoulder", "hip"),
        ({"protocol": "t2_tse_sag_LWS"}, "spine", "pelvis", "heart"),
    ],
)
def test_anatomy(header, label, agrees, disagrees):
    claim = claimed_anatomy(Acquisition(**header))
    assert claim.label == label
    assert agrees in claim.covers
    assert disagrees not in claim.covers


@pytest.mark.parametrize(
    ("acquisition", "label"),
    [
        (spin_echo(500, 12), "T1"),
        (spin_echo(500, 12, contrast_agent=True), "T1c"),
        (spin_echo(500, 12, description="Ax T1 +C"), "T1c"),
        (spin_echo(500, 12, description="T1 pre", contrast_agent=True), "T1"),
        (spin_echo(2000, 20, 860, description="Ax T1 FLAIR"), "T1"),
        (spin_echo(4000, 100), "T2"),
        (spin_echo(9000, 100, 2500, description="t2_tse"), "FLAIR"),
        (spin_echo(4000, 50, 160), "STIR"),
        (spin_echo(3000, 20, description="pd+t2_tse"), "PD"),
        (spin_echo(3000, 90, description="pd+t2_tse"), "T2"),
        (Acquisition(description="ep2d_diff_ADC"), "ADC"),
        (Acquisition(description="T1 map"), None),
        (spin_echo(4000, 100, magnitude=False), None),
        (Acquisition(), None),
    ],
)
def test_contrast(acquisition, label):
    claim = claimed_contrast(acquisition, None)
    assert (claim and claim.label) == label


def test_flair_and_t2_exclude_each_other():
    assert "FLAIR" not in claimed_contrast(spin_echo(4000, 100), None).covers
    assert "T2" not in claimed_contrast(spin_echo(9000, 100, 2500), None).covers


def test_only_an_unweighted_diffusion_image_may_look_t2_weighted():
    diffusion = Acquisition(description="dwi")
    assert "T2" in claimed_contrast(diffusion, 0).covers
    assert "T2" not in claimed_contrast(diffusion, 1000).covers


def test_real_protocols_agree_with_their_labels(real_data):
    labelled = claimed = agreeing = 0
    for line in (real_data / "headers.jsonl").read_text("utf-8").splitlines():
        protocol, dataset = json.loads(line), Dataset()
        dataset.update(protocol["attributes"])
        tags = Tags.of(dataset)
        claim = claimed_contrast(read_acquisition(tags), read_b_value(tags))
        if protocol["contrast"]:
            labelled += 1
            claimed += claim is not None
            agreeing += claim is not None and protocol["contrast"] in claim.covers
    assert claimed / labelled > 0.9
    assert agreeing / claimed > 0.99
