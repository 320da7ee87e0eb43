import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom import Dataset

from qcnode.analyses.metadata.claims import read_claims
from qcnode.analyses.metadata.rules import load_rules
from qcnode.domain.errors import SettingsError
from qcnode.domain.stack import Acquisition
from qcnode.domain.vocabulary import Anatomy
from qcnode.imaging.acquisition import read_acquisition, read_b_value
from qcnode.imaging.tags import Tags


def claimed_anatomy(acquisition):
    return read_claims(load_rules(), acquisition).anatomy


def claimed_contrast(acquisition, b_value):
    return read_claims(load_rules(), acquisition, b_value).contrast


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
        ({"coil": "Breast_18"}, "breast", "chest", "knee"),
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
        assert not read_claims(load_rules(), read_acquisition(tags)).contradiction
        if protocol["contrast"]:
            labelled += 1
            claimed += claim is not None
            agreeing += claim is not None and protocol["contrast"] in claim.covers
    assert claimed / labelled > 0.9
    assert agreeing / claimed > 0.99


@pytest.mark.parametrize(
    ("acquisition", "both"),
    [
        (
            Acquisition(body_part="KNEE", description="brain ax"),
            'knee (body part "KNEE"), but also brain',
        ),
        (
            spin_echo(4000, 100, description="t1_se"),
            "but has the timing of T2 (TR 4000 ms, TE 100 ms)",
        ),
        (
            spin_echo(4000, 100, description="flair"),
            'FLAIR (description "flair"), but has the timing of T2',
        ),
    ],
)
def test_contradictions(acquisition, both):
    assert both in read_claims(load_rules(), acquisition).contradiction


@pytest.mark.parametrize(
    ("description", "promised"),
    [("pd_tse_fs", True), ("T2 SPAIR", True), ("T1 no FS", False), ("fse", False)],
)
def test_fat_suppression(description, promised):
    assert (
        read_claims(load_rules(), Acquisition(description=description)).fat_suppressed is promised
    )


def test_a_sites_rules_come_first_and_may_use_any_script(tmp_path):
    (tmp_path / "rules.toml").write_text(
        """
        anatomy = [{ pattern = "колено", claim = "knee" }]
        contrast = [{ pattern = "t2 special", claim = "PD" }]
        covers.PD = ["SWI"]
        """,
        "utf-8",
    )
    claims = read_claims(
        load_rules(tmp_path / "rules.toml"), Acquisition(description="Колено T2_special")
    )
    assert (claims.anatomy.label, claims.contrast.label) == ("knee", "PD")
    assert {"SWI", "STIR"} <= claims.contrast.covers


@pytest.mark.parametrize(
    ("rule", "key"), [('pattern = "("', "pattern"), ('pattern = "x", claim = "nose"', "claim")]
)
def test_a_bad_rule_is_named(tmp_path, rule, key):
    (tmp_path / "rules.toml").write_text(f"anatomy = [{{ {rule} }}]")
    with pytest.raises(SettingsError, match=rf"anatomy\[1\].{key}"):
        load_rules(tmp_path / "rules.toml")


_WORDS = st.lists(
    st.sampled_from(["t1", "t2", "flair", "knee", "head", "fs", "+c", "adc"]) | st.text(max_size=8),
    max_size=5,
)
_TIMES = st.none() | st.floats(0, 20_000)


@given(_WORDS, _WORDS, _TIMES, _TIMES, _TIMES)
def test_any_header_gives_a_claim_that_covers_itself_whatever_its_separators(
    description, part, tr, te, ti
):
    found = []
    for separator in " _":
        texts = {"description": separator.join(description), "body_part": separator.join(part)}
        header = Acquisition(**texts, repetition_ms=tr, echo_ms=te, inversion_ms=ti)
        claims = read_claims(load_rules(), header).by_head.values()
        assert all(one.label in one.covers for one in claims if one and one.label)
        found.append([one and one.covers for one in claims])
    assert found[0] == found[1]
