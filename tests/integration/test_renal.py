"""Renal perfusion with the shipped cascade, on a drawn body and on real images."""

import csv
import io
import json
from dataclasses import replace
from datetime import UTC, datetime

import highdicom as hd
import numpy as np
import pydicom
import pytest
from pydicom import Dataset, uid

from qcnode import analyses
from qcnode.analyses.renal.kinetics import Kinetics
from qcnode.analyses.renal.outcome import measure_perfusion
from qcnode.analyses.renal.registration import onto_each_other, shifted
from qcnode.domain.errors import UnreadableError
from qcnode.domain.grid import Image
from qcnode.domain.labelling import Labelling, Role, Scheme
from qcnode.domain.results import Fault
from qcnode.domain.vocabulary import MapKind, Verdict
from qcnode.imaging.asl import read_labelling, read_role
from qcnode.imaging.bids import read_examination
from qcnode.imaging.nifti import read_nifti
from qcnode.imaging.tags import Tags
from qcnode.reports import write_documents
from qcnode.reports.envelope import Edition, item
from qcnode.settings.analysis import Renal
from qcnode.simulation.dicom import write_study
from qcnode.simulation.samples import PCASL, T1_BRAIN, head, kidney_stacks, kidneys, made_up
from tests.support import validators
from tests.support.images import read_series, write_head
from tests.support.renal import ibeat, write_bids
from tests.support.tools import QCNODE, run


@pytest.fixture(scope="module")
def drawn():
    return kidneys()


@pytest.fixture
def measure(models):
    return lambda examination: measure_perfusion(models["renal"], examination)


@pytest.fixture
def conclude(site, tmp_path):
    def conclude(stacks, *protocols):
        write_study(stacks, made_up("renal"), tmp_path / "study")
        here, series = (
            replace(site, renal=Renal(protocols=protocols)),
            read_series(tmp_path / "study"),
        )
        assert all(analyses.is_joint(one, here) for one in series)
        return analyses.conclude(
            series, [analyses.analyse_series(one, here) for one in series], here
        )

    return conclude


def flows(found):
    return [one.value for one in found.measurements]


def faults(found):
    return {one.code for one in found.findings}


def test_the_buxton_model_matches_the_reference_and_is_inverted(real_data):
    with (real_data / "renal/buxton_reference.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 32
    for row in rows:
        continuous, duration = row["label_type"] == "PCASL", float(row["label_duration_s"])
        labelling = Labelling(
            scheme=Scheme.PCASL if continuous else Scheme.FAIR,
            duration_s=duration,
            delay_s=5,
            efficiency=float(row["label_efficiency"]),
            transit_s=float(row["transit_time_s"]),
        )
        kinetics = Kinetics(
            labelling=labelling,
            blood_t1_s=float(row["t1_blood_s"]),
            tissue_t1_s=float(row["t1_tissue_s"]),
        )
        later_s = float(row["time_since_label_start_s"]) - 5 - duration * continuous
        flow, signal = float(row["rbf_ml_100g_min"]), float(row["delta_m_over_m0"])
        assert kinetics.signal(flow, later_s) == pytest.approx(signal, rel=1e-7)
        assert not signal or kinetics.flow(signal, later_s) == pytest.approx(flow, rel=1e-5)


@pytest.mark.parametrize(
    ("labelling", "flow"),
    [
        ({"scheme": Scheme.PCASL, "duration_s": 1.5, "delay_s": 1.5}, 240.07),
        (
            {"scheme": Scheme.PCASL, "duration_s": 1.5, "delay_s": 1.5, "suppression_pulses": 2},
            277.57,
        ),
        (
            {
                "scheme": Scheme.PCASL,
                "duration_s": 1.5,
                "delay_s": 1.5,
                "suppression_pulses": 2,
                "efficiency": 0.735165,
            },
            277.57,
        ),
        ({"scheme": Scheme.FAIR, "duration_s": 1.2, "delay_s": 2}, 238.78),
    ],
)
def test_the_consensus_formulas(labelling, flow):
    kinetics = Kinetics(labelling=Labelling(**labelling), blood_t1_s=1.65, tissue_t1_s=1.4)
    assert kinetics.flow(0.03) == pytest.approx(flow, rel=1e-3)


def test_registration_finds_a_fraction_of_a_pixel(drawn):
    image, moves = drawn[0].m0.voxels, np.array([[0, 0], [2.4, -0.5], [-3.3, 0.7]])
    window = np.zeros_like(image)
    window[:, 20:60, 15:55] = 1
    assert onto_each_other(shifted(image, moves), window, np.array([3, 3])) == pytest.approx(
        -moves, abs=0.12
    )


def test_both_kidneys_are_measured_despite_breathing(measure, drawn):
    found = measure(drawn[0])
    assert flows(found) == pytest.approx([drawn[1]] * 2, rel=0.1)
    assert all(one.lower < drawn[1] < one.upper for one in found.measurements)
    assert not found.findings


def test_one_kidney_is_measured_on_its_own_side(measure):
    found = measure(kidneys(sides="R")[0])
    assert [one.name for one in found.measurements] == ["renal_cortex_perfusion_right"]
    assert "left kidney was not measured" in found.findings[0].message
    labels = found.maps[MapKind.RENAL_CORTEX]
    assert labels.grid.position_mm(np.argwhere(labels.voxels == 2))[:, 0].max() < 0


def test_a_spoilt_pair_is_left_out(measure, drawn):
    voxels = drawn[0].images.voxels.copy()
    voxels[4] *= 3
    spoilt = replace(drawn[0], images=Image(voxels, drawn[0].images.grid))
    assert flows(measure(spoilt)) == pytest.approx(flows(measure(drawn[0])), rel=0.02)


@pytest.mark.parametrize(
    ("change", "fault"), [({"snr": 0.5}, Fault.LOW_SNR), ({"breathing_mm": 22}, Fault.MOTION)]
)
def test_bad_data_is_flagged(measure, change, fault):
    found = measure(kidneys(**change)[0])
    assert fault in faults(found)
    assert any(one.uncertain for one in found.measurements)


def test_swapped_pairs_and_images_without_kidneys_give_no_number(measure, drawn):
    noise = np.random.default_rng(0).random(drawn[0].m0.voxels.shape, np.float32)
    for change in ({"roles": drawn[0].roles[::-1]}, {"m0": Image(noise, drawn[0].m0.grid)}):
        found = measure(replace(drawn[0], **change))
        assert (flows(found), len(found.withheld)) == ([], 2)


def test_a_real_m0_gives_the_true_flow_by_the_full_model(real_data, tmp_path):
    m0, t1, asl = write_bids(tmp_path, *ibeat(real_data))
    for options, truth in (((), 152.3), (("--transit-time", 0.7), 191.5)):
        done = run(*QCNODE, "renal", "--m0", m0, "--t1", t1, "--asl", asl, "--json", *options)
        values = json.loads(done.stdout)["measurements"]
        assert [one["value"] for one in values] == pytest.approx([truth] * 2, rel=0.1)
        assert ("Buxton" in values[0]["method"]) == bool(options)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"PostLabelingDelay": None}, "PostLabelingDelay: Field required"),
        ({"PostLabelingDelay": 1500}, "must be in seconds"),
        ({"PostLabelingDelay": [1.0] * 12 + [1.5] * 12}, "the same for every pair"),
        ({"ArterialSpinLabelingType": "PASL"}, "BolusCutOffDelayTime must be there"),
    ],
)
def test_a_sidecar_that_does_not_fix_the_timing_is_refused(drawn, tmp_path, changes, message):
    paths = write_bids(tmp_path, drawn[0].m0, drawn[0].t1_ms, drawn[0].images, **changes)
    with pytest.raises(UnreadableError, match=message):
        read_examination(*paths)


def test_a_context_saved_on_windows_reads_the_same(drawn, tmp_path):
    paths = write_bids(tmp_path, drawn[0].m0, drawn[0].t1_ms, drawn[0].images)
    (tmp_path / "sub_aslcontext.tsv").write_text(
        "\ufeffVolume_Type\r\n" + "Control\r\nLABEL\r\n\r\n" * 12
    )
    assert read_examination(*paths).roles == drawn[0].roles


def test_without_timing_a_finding_says_what_to_set(conclude, drawn):
    report = conclude(kidney_stacks(drawn[0]))
    (finding,) = [
        one for series in report.series for one in series.findings if one.severity != "info"
    ]
    assert (finding.code, report.measurements) == (Fault.UNKNOWN_TIMING, ())
    assert 'match = "kidney_pcasl"' in finding.message


def test_a_dicom_study_gets_valid_objects_that_agree(conclude, drawn, tmp_path):
    report = conclude(kidney_stacks(drawn[0]), PCASL)
    assert report.verdict is Verdict.PASSED
    assert flows(report) == pytest.approx([drawn[1]] * 2, rel=0.1)
    edition = Edition(device_uid="1.2.5", made_at=datetime(2027, 1, 2, tzinfo=UTC), number=1)
    documents = {one.kind: one for one in write_documents(report, (), edition, "auto")}
    assert list(documents) == ["report", "summary", "segmentation", "map"]
    for kind, document in documents.items():
        (tmp_path / kind).write_bytes(document.content)
        assert validators.dciodvfy(tmp_path / kind) == [], kind
        assert pydicom.dcmread(tmp_path / kind).PatientID == made_up("renal").patient_id
    assert validators.pixelmed(tmp_path / "report") == validators.dsrdump(tmp_path / "report") == []

    flow = hd.imread(io.BytesIO(documents["map"].content)).get_volume()
    labels = (
        hd.seg.segread(tmp_path / "segmentation")
        .get_volume(combine_segments=True)
        .match_geometry(flow)
    )
    assert [flow.array[labels.array == one].mean() for one in (1, 2)] == pytest.approx(
        flows(report), rel=0.01
    )
    assert labels.map_indices_to_reference(np.argwhere(labels.array == 1))[:, 0].min() > 0


def test_brain_asl_is_left_alone(site, tmp_path):
    write_head(tmp_path, head(replace(T1_BRAIN, description="pcasl_3d")))
    assert not analyses.is_joint(read_series(tmp_path)[0], site)


@pytest.mark.parametrize(
    ("description", "values", "role"),
    [
        ("tgse_pcasl", {"ASLContext": "M_ZERO_SCAN"}, Role.M0),
        ("ASL_kidneys_pCASL_cor-oblique_fb_M0", {}, Role.M0),
        ("ASL_kidneys_pCASL_cor-oblique_fb_RBF", {}, None),
        ("FAIR_Perfusion_Weighted", {"ASLContext": "LABEL"}, Role.DIFFERENCE),
        ("pCASL label", {}, Role.LABEL),
        ("T1Map_MOLLI", {}, Role.T1_MAP),
        ("t2_flair_cor", {}, None),
        ("DSC PWI", {}, None),
    ],
)
def test_roles(description, values, role):
    assert read_role(Tags.of(item(**values)), (), description) is role


def test_timing_is_trusted_only_when_the_standard_gives_all_of_it():
    header = Dataset()
    header.SOPClassUID, header.ArterialSpinLabelingContrast = (
        uid.EnhancedMRImageStorage,
        "PSEUDOCONTINUOUS",
    )
    header.ASLSlabSequence = [item(ASLPulseTrainDuration=1800)]
    assert read_labelling(Tags.of(header)) is None
    header.InversionTimes = [1200.0]
    assert read_labelling(Tags.of(header)) == Labelling(
        scheme=Scheme.PCASL, duration_s=1.8, delay_s=1.2
    )


def test_a_real_t1_map_that_motion_has_spoilt_gives_an_uncertain_mask(measure, drawn, real_data):
    m0, t1 = (
        read_nifti(real_data / f"renal/mdreg_t1/molli_{name}.nii.gz")
        for name in ("last_ti", "t1map_ms")
    )
    images = Image(np.stack([0.1 * m0.voxels, 0.07 * m0.voxels]), m0.grid)
    found = measure(replace(drawn[0], m0=m0, t1_ms=t1, images=images, roles=drawn[0].roles[:2]))
    assert faults(found) == {Fault.UNCERTAIN_MASK}
