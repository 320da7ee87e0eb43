import numpy as np
import pytest

from tests.support.tools import needs_torch

needs_torch()

import h5py
import highdicom as hd
import ismrmrd
import nibabel
import pydicom
import torch

from qcnode.domain.errors import ModelError, UnreadableError
from qcnode.domain.vocabulary import Placement
from qcnode.inference.models import Model
from qcnode.recon import coils, comparison, examples, recipes
from qcnode.recon.kspace import read_kspace
from qcnode.recon.network import Dropout, Unrolled
from qcnode.recon.passes import reconstruct
from qcnode.recon.results import reconstruct_file
from qcnode.simulation.samples import head
from qcnode.training.loop import Run
from tests.support import validators
from tests.support.images import read_series

HEADER = """<ismrmrdHeader xmlns="http://www.ismrm.org/ISMRMRD">
  <subjectInformation><patientID>P7</patientID></subjectInformation>
  <encoding><trajectory>cartesian</trajectory>
    <encodedSpace><matrixSize><x>96</x><y>128</y></matrixSize>
      <fieldOfView_mm><x>192</x><y>384</y><z>5</z></fieldOfView_mm></encodedSpace>
  </encoding></ismrmrdHeader>"""


@pytest.fixture(scope="module")
def full():
    """128 lines of 96 samples, from several coils."""
    picture = head().volumes[0].slices[0]()
    drawn = examples.simulate([picture / picture.max()] * 5, np.random.default_rng(1))
    return next(one for one in drawn if len(one.kspace) > 4).strip(16, 96)


@pytest.fixture
def undersampled(full, tmp_path):
    mask = examples.regular_mask((128, 96), 3).numpy()
    np.savez(tmp_path / "scan.npz", kspace=(1e-6 * full.kspace.numpy() * mask)[None], mask=mask)
    return tmp_path / "scan.npz"


def test_sensitivities_explain_the_coil_images(full):
    images = coils.to_image(full.kspace)
    explained = full.maps * (full.maps.conj() * images).sum(dim=0)
    bright = coils.magnitude(images) > 0.4
    assert (explained - images)[:, bright].norm() < 0.1 * images[:, bright].norm()


def test_all_three_formats_give_the_same_scan(undersampled, tmp_path):
    expected = read_kspace(undersampled)
    with h5py.File(tmp_path / "fast.h5", "w") as file:
        file.update(
            {
                "kspace": expected.kspace.swapaxes(2, 3),
                "mask": expected.mask[0, :, 0],
                "ismrmrd_header": HEADER,
            }
        )
    with ismrmrd.Dataset(tmp_path / "raw.mrd") as file:
        file.write_xml_header(HEADER)
        noise = ismrmrd.Acquisition.from_array(np.ones((len(expected.kspace[0]), 50), np.complex64))
        noise.set_flag(ismrmrd.ACQ_IS_NOISE_MEASUREMENT)
        file.append_acquisition(noise)
        for row in [*np.flatnonzero(expected.mask[0, :, 0]), 64]:
            line = ismrmrd.Acquisition.from_array(
                expected.kspace[0, :, row],
                read_dir=(0, 1, 0),
                phase_dir=(0, 0, -1),
                slice_dir=(-1, 0, 0),
            )
            line.idx.kspace_encode_step_1 = row
            file.append_acquisition(line)
    for name in ("fast.h5", "raw.mrd"):
        scan = read_kspace(tmp_path / name)
        assert np.array_equal(scan.kspace, expected.kspace)
        assert np.array_equal(scan.mask, expected.mask)
        assert (scan.grid.geometry.spacing_mm, scan.subject.patient_id) == ((3, 2, 5), "P7")
    assert scan.grid.geometry.plane == "sagittal"


def test_the_files_agree_and_are_valid(models, full, undersampled, tmp_path):
    reconstruct_file(models["recon"], undersampled, tmp_path, adapt_steps=2)
    image, variance = (
        nibabel.load(tmp_path / f"{name}.nii.gz").get_fdata() for name in ("image", "uncertainty")
    )
    truth = 1e-6 * coils.magnitude(coils.to_image(full.kspace)).numpy()
    assert image.shape == variance.shape == (128, 96, 1)
    assert np.linalg.norm(image[..., 0] - truth) < 0.15 * np.linalg.norm(truth)
    paths = {path.name.split("-")[0]: path for path in (tmp_path / "dicom").iterdir()}
    assert {kind: validators.dciodvfy(path) for kind, path in paths.items()} == {
        "image": [],
        "map": [],
        "report": [],
    }
    assert pydicom.dcmread(paths["image"]).ImageType[0] == "DERIVED"
    shown = read_series(paths["image"])[0].stacks[0].volumes[0].load()[0]
    assert shown / shown.max() == pytest.approx(image[..., 0] / image.max(), abs=1e-3)
    percent = 100 * np.sqrt(variance[..., 0]) / np.percentile(image, 99.5)
    assert hd.imread(paths["map"]).get_frame(1) == pytest.approx(percent, abs=1e-3)


def test_high_uncertainty_gives_a_finding(models, full, tmp_path):
    findings = []
    for every in (1, 8):
        mask = examples.regular_mask((128, 96), every, 8).numpy()
        np.savez(tmp_path / "scan.npz", kspace=full.kspace.numpy()[None], mask=mask)
        findings.append(
            [
                one.code
                for one in reconstruct_file(models["recon"], tmp_path / "scan.npz", tmp_path)
                .series[0]
                .findings
            ]
        )
    assert findings == [[], ["uncertain_reconstruction"]]


def test_on_raw_kspace_it_beats_zero_filling_and_the_map_ranks_the_error(
    models, real_data, tmp_path
):
    scores = comparison.evaluate(
        models["recon"], real_data / "kspace/raw/brain_gre_headcoil.npz", 3, tmp_path
    )
    assert scores["model"]["nrmse"] < 0.6 * scores["zero-filled"]["nrmse"]
    assert scores["model"]["spearman"] > 0.25
    assert scores["model"]["sd_with_letters_over_sd_without"] > 3


@pytest.mark.parametrize("placement", Placement)
def test_only_dropout_gives_variance(full, placement):
    example = examples.Example.of(full.strip(40, 32).kspace, examples.regular_mask((128, 32), 3))
    variance = reconstruct(Unrolled(Dropout(placement, 0.4)), example).variance
    assert (variance.max() > 1e-10) == (placement is not Placement.NONE)


def test_ssdu_learns_from_one_undersampled_scan_and_supervision_cannot(undersampled, tmp_path):
    run = Run(folder=tmp_path / "work", steps=3)
    with pytest.raises(ModelError, match="fully sampled"):
        recipes.train(undersampled, Dropout(), run, tmp_path / "model", supervised=True)
    recipes.train(undersampled, Dropout(), run, tmp_path / "model", supervised=False)
    assert not torch.equal(
        Unrolled.load(Model(tmp_path / "model")).log_weights, Unrolled(Dropout()).log_weights
    )


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"magnitude": np.ones(3)}, "with `kspace`"),
        ({"kspace": np.ones((1, 2, 32, 32))}, "must be complex"),
        ({"kspace": np.full((1, 2, 32, 32), np.nan, complex)}, "not numbers"),
        ({"kspace": np.ones((1, 2, 32, 32), complex), "mask": np.ones(32)}, "its mask is"),
        ({"kspace": np.ones((1, 2, 32, 32), complex), "mask": np.eye(32)}, "middle 8 lines"),
    ],
)
def test_what_cannot_be_reconstructed_says_why(models, tmp_path, arrays, message):
    np.savez(tmp_path / "scan.npz", **arrays)
    with pytest.raises(UnreadableError, match=message):
        reconstruct_file(models["recon"], tmp_path / "scan.npz", tmp_path)
