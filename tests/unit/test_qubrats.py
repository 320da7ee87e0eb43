import json

import highdicom as hd
import numpy as np
import pydicom
import pytest
from typer.testing import CliRunner

from qcnode.cli import app
from qcnode.domain.errors import UnreadableError
from qcnode.domain.grid import AXIAL, Grid, Image
from qcnode.imaging.nifti import write_nifti
from qcnode.pipeline.scoring import Case
from qcnode.reports import codes
from qcnode.simulation.samples import head
from qcnode.uncertainty import qubrats
from tests.support.images import edit, write_head
from tests.support.qubrats import filtered_in_turn


def written(folder, grid=None, **arrays):
    for name, array in arrays.items():
        write_nifti(Image(array, grid or Grid(np.eye(4), array.shape)), folder / f"{name}.nii.gz")
    return {name: folder / f"{name}.nii.gz" for name in arrays}


def evaluate(*arguments):
    done = CliRunner().invoke(
        app, ["evaluate", "segmentation", "--json", *map(str, arguments)], catch_exceptions=False
    )
    return json.loads(done.stdout)


@pytest.mark.parametrize("case", ["boundary", "random", "edge_cases"])
def test_it_matches_the_challenges_script(real_data, tmp_path, case):
    folder = real_data / "tumour/qubrats"
    with np.load(folder / f"{case}.npz") as stored:
        files = written(tmp_path, **stored)
    (table := tmp_path / "cohort.csv").write_text(
        "Truth;Prediction;Mask;Uncertainty WT;Uncertainty TC;Uncertainty ET\n"
        + ";".join(
            files[name].name for name in ("gt", "pred", "brain", "unc_wt", "unc_tc", "unc_et")
        )
    )
    found = evaluate("--cohort", table, "--out", tmp_path / "out")["regions"]
    for region, expected in json.loads((folder / "expected.json").read_text())[case].items():
        for curve in ("dice", "ftp", "ftn"):
            assert found[region][f"{curve}_auc"] == pytest.approx(
                expected[f"{curve}_auc"], abs=1e-6
            )
            assert found[region]["curves"][curve][::-1] == pytest.approx(expected[curve], abs=1e-6)
    assert (tmp_path / "out/curves.png").exists()


def test_values_on_and_just_past_a_threshold_fall_as_by_filtering():
    rng = np.random.default_rng(0)
    truth, prediction, brain = rng.random((3, 9, 9, 9)) < 0.6
    exact = rng.choice(qubrats.THRESHOLDS[:-1], truth.shape).astype(np.float32)
    for doubt in (exact, np.nextafter(exact, np.float32(101)), np.asfortranarray(exact)):
        found = qubrats.curves(truth, prediction, doubt, brain)
        assert np.array([found.dice, found.ftp, found.ftn]) == pytest.approx(
            filtered_in_turn(truth, prediction, doubt, brain)
        )


def test_a_segmentation_scores_as_its_nifti_does_beside_the_baseline(tmp_path):
    rng, grid = np.random.default_rng(0), Grid.of(head().geometry)
    truth, prediction = np.zeros((2, *grid.shape), np.uint8)
    truth[1:3, 50:90, 60:99] = prediction[1:4, 55:90, 60:90] = 1
    files = written(
        tmp_path,
        grid,
        truth=truth,
        prediction=prediction,
        uncertainty=rng.integers(0, 101, grid.shape, np.uint8),
    )
    write_nifti(Image(truth, grid).turned(AXIAL), files["truth"])
    sources = [pydicom.dcmread(path) for path in edit(write_head(tmp_path / "mr"), StudyID="1")]
    segment = hd.seg.SegmentDescription(
        1, "x", codes.ANATOMICAL_STRUCTURE, codes.RENAL_CORTEX, "MANUAL"
    )
    hd.seg.Segmentation(
        sources, prediction, "BINARY", [segment], "1.2", 1, "1.3", 1, *"abcd"
    ).save_as(tmp_path / "seg.dcm")
    plain, from_dicom = (
        evaluate(
            "--truth", files["truth"], "--prediction", one, "--uncertainty", files["uncertainty"]
        )
        for one in (files["prediction"], tmp_path / "seg.dcm")
    )
    assert plain["regions"] == from_dicom["regions"]
    dice = 2 * (truth & prediction).sum() / (truth.sum() + prediction.sum())
    assert plain["score_without_uncertainty"] == pytest.approx((dice + 2) / 3)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"doubt": np.full((4, 4, 4), 0.5)}, "scale it from 0 to 100"),
        ({"doubt": np.full((4, 4, 4), 255.0)}, "scale it from 0 to 100"),
        ({"prediction": np.full((4, 4, 4), 0.5)}, "not of probabilities"),
        ({"prediction": np.ones((4, 4, 3))}, "does not lie on the voxels"),
    ],
)
def test_what_would_give_a_wrong_score_is_refused(tmp_path, changes, message):
    files = written(
        tmp_path, **dict.fromkeys(("truth", "prediction", "doubt"), np.ones((4, 4, 4))) | changes
    )
    with pytest.raises(UnreadableError, match=message):
        Case(
            truth=files["truth"], prediction=files["prediction"], uncertainties=[files["doubt"]]
        ).curves()
