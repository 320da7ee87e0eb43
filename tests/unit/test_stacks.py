import random
from dataclasses import replace

import numpy as np
import pydicom
import pytest
from pydicom import Dataset, uid

from qcnode.domain.vocabulary import Contrast
from qcnode.imaging.dixon import declared_channel
from qcnode.imaging.files import read_files
from qcnode.imaging.series import assemble
from qcnode.simulation.dicom import Vendor, write_study
from qcnode.simulation.samples import head, made_up
from tests.support.images import edit, read_series, write_head


def at(positions, folder, **values):
    """One series with a file at each of these slice numbers, which may repeat."""
    (series,) = read_series(*edit(write_head(folder, head(slices=positions)), **values))
    return series


def layout(series):
    return [(stack.geometry.shape[2], len(stack.volumes)) for stack in series.stacks]


def test_slices_are_sorted_by_position_whatever_their_numbers(tmp_path):
    positions = random.Random(1).sample(range(8), 8)
    (stack,) = at(tuple(positions), tmp_path, InstanceNumber=1).stacks
    assert stack.geometry.steps_mm.tolist() == [5] * 7


@pytest.mark.parametrize(
    ("positions", "stacks", "missing", "incomplete"),
    [
        ((0, 1, 2), [(3, 1)], 0, False),
        ((0, 1, 4), [(3, 1)], 2, True),
        ((0, 2, 4), [(3, 1)], 0, True),
        ((0, 1, 2, 4.6, 5.6), [(5, 1)], 0, False),
        ((0, 1, 2, 0, 1, 2), [(3, 2)], 0, False),
        ((0, 1, 2, 0, 1), [(3, 1), (2, 1)], 0, True),
    ],
    ids=["whole", "gap", "half an interleave", "planned gap", "two volumes", "short volume"],
)
def test_geometry_tells_what_is_missing(tmp_path, positions, stacks, missing, incomplete):
    series = at(positions, tmp_path, SpacingBetweenSlices=5)
    assert layout(series) == stacks
    assert series.stacks[0].geometry.missing_slices == missing
    assert series.seems_incomplete is incomplete


def test_echoes_are_apart(tmp_path):
    series = at((0, 1, 0, 1), tmp_path, EchoTime=lambda i: (12, 90)[i // 2])
    assert [stack.acquisition.echo_ms for stack in series.stacks] == [12, 90]


def test_an_echo_time_that_varies_by_slice_splits_nothing(tmp_path):
    assert layout(at((0, 1, 2), tmp_path, EchoTime=lambda i: 80 + 9 * i)) == [(3, 1)]


def test_the_highest_b_value_is_the_typical_volume(tmp_path):
    (stack,) = at((0, 1, 0, 1), tmp_path, DiffusionBValue=lambda i: (800, 0, 0, 800)[i]).stacks
    assert (len(stack.volumes), stack.typical_volume.b_value) == (2, 800)


def test_overlapping_stations_in_one_series_are_apart(tmp_path):
    series = at((0, 1, 2, 3, 3, 4, 5, 6), tmp_path, AcquisitionNumber=lambda i: i // 4)
    assert (layout(series), series.seems_incomplete) == ([(4, 1), (4, 1)], False)


def test_interleaved_acquisitions_stay_together(tmp_path):
    assert layout(at(tuple(range(8)), tmp_path, AcquisitionNumber=lambda i: i % 2)) == [(8, 1)]


def test_images_without_geometry_still_make_a_stack(tmp_path):
    gone = dict.fromkeys(["ImagePositionPatient", "ImageOrientationPatient", "PixelSpacing"])
    assert layout(at((0, 1, 2), tmp_path, **gone)) == [(3, 1)]


@pytest.mark.parametrize(
    ("field_t", "echoes", "description", "channels"),
    [
        (1.5, (2.3, 4.6), "dual", [Contrast.DIXON_OP, Contrast.DIXON_IP]),
        (3, (2.3, 5.8), "dual", [Contrast.DIXON_IP, Contrast.DIXON_OP]),
        (3, (2.3, 4.6), "dual", [None, None]),
        (1.5, (2.3, 4.6), "field map", [None, None]),
    ],
)
def test_in_and_opposed_phase_follow_from_the_echo_times(
    tmp_path, field_t, echoes, description, channels
):
    header = {
        "ScanningSequence": "GR",
        "MagneticFieldStrength": field_t,
        "SeriesDescription": description,
    }
    series = at((0, 1, 0, 1), tmp_path, EchoTime=lambda i: echoes[i // 2], **header)
    assert [stack.acquisition.dixon for stack in series.stacks] == channels


@pytest.mark.parametrize(
    ("image_type", "description", "channel"),
    [
        (r"DERIVED\PRIMARY\DIXON\WATER", "", Contrast.DIXON_W),
        (r"ORIGINAL\PRIMARY\M\OPP_PHASE", "", Contrast.DIXON_OP),
        (r"DERIVED\PRIMARY\IP\IP\DERIVED", "", Contrast.DIXON_IP),
        (r"DERIVED\PRIMARY\T1\OUT_OF_PHASE", "", Contrast.DIXON_OP),
        (r"DERIVED\PRIMARY\DIXON\FAT_FRACTION", "vibe_F", None),
        (r"ORIGINAL\PRIMARY\M\ND", "t1_vibe_F", Contrast.DIXON_F),
        (r"ORIGINAL\PRIMARY\OTHER", "InPhase: Ax LAVA", Contrast.DIXON_IP),
        (r"ORIGINAL\PRIMARY\OTHER", "InPhase Cor R2* Mapping", None),
        (r"ORIGINAL\PRIMARY\M\ND", "t2_tse_no_fat", None),
    ],
)
def test_dixon_conventions(image_type, description, channel):
    assert declared_channel(image_type.split("\\"), description) is channel


@pytest.mark.parametrize("vendor", Vendor)
def test_every_vendor_gives_water_and_fat_on_one_scale(tmp_path, whole_body, vendor):
    water, fat = whole_body[0][2:4]
    write_study([water, fat], made_up("scale"), tmp_path, vendor)
    read = {
        one.acquisition.dixon: one.volumes[0].load()
        for series in read_series(tmp_path)
        for one in series.stacks
    }
    ratio = read[Contrast.DIXON_F].sum() / read[Contrast.DIXON_W].sum()
    assert ratio == pytest.approx(
        fat.volumes[0].load().sum() / water.volumes[0].load().sum(), rel=1e-3
    )


def item(**values):
    dataset = Dataset()
    dataset.update(values)
    return [dataset]


@pytest.mark.parametrize(
    "syntax",
    [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian, uid.DeflatedExplicitVRLittleEndian],
)
def test_enhanced_frames_have_their_own_type_and_scale(tmp_path, syntax):
    (path,) = write_head(tmp_path, head(slices=(0,)))
    image = pydicom.dcmread(path)
    image.SOPClassUID, image.file_meta.TransferSyntaxUID = uid.EnhancedMRImageStorage, syntax
    image.NumberOfFrames, image.PixelData = 4, np.ones((4, 256, 256), "<u2").tobytes()
    image.PerFrameFunctionalGroupsSequence = [
        item(
            PlanePositionSequence=item(ImagePositionPatient=[5 * (index % 2), 0, 0]),
            MRImageFrameTypeSequence=item(FrameType=["DERIVED", "PRIMARY", "T1", "WF"[index // 2]]),
            PixelValueTransformationSequence=item(RescaleSlope=index + 1, RescaleIntercept=0),
        )[0]
        for index in range(4)
    ]
    image.save_as(path)
    stacks = read_series(path)[0].stacks
    assert {one.acquisition.dixon: one.volumes[0].load()[:, 0, 0].tolist() for one in stacks} == {
        Contrast.DIXON_W: [2, 1],
        Contrast.DIXON_F: [4, 3],
    }


def test_bits_above_those_stored_are_ignored(tmp_path):
    pixels = np.full((256, 256), 0x1FFF, "<u2").tobytes()
    (stack,) = at((0,), tmp_path, PixelData=pixels, PixelRepresentation=1).stacks
    assert stack.volumes[0].load().max() == -1


def test_a_copy_in_another_syntax_is_no_conflict_but_other_pixels_are(tmp_path):
    (path,) = write_head(tmp_path, head(slices=(0,)))
    image = pydicom.dcmread(path)
    image.compress(uid.RLELossless, generate_instance_uid=False)
    image.save_as(tmp_path / "copy.dcm")
    assert read_series(tmp_path)[0].conflicts == 0
    edit([path], PixelData=bytes(2 * 256 * 256))
    assert read_series(tmp_path)[0].conflicts == 1


def test_a_cut_file_costs_only_its_own_slice(tmp_path):
    paths = write_head(tmp_path)
    whole = paths[0].read_bytes()
    for length in [0, 100, 140, 400, 700, 1100, len(whole) - 2]:
        paths[0].write_bytes(whole[:length])
        found, unreadable = read_files(paths)
        assert [one.path for one in unreadable] == [paths[0]]
        assert [layout(assemble(instances)) for instances in found] == [[(4, 1)]]


def test_a_header_that_claims_too_much_is_refused(tmp_path):
    series = at((0,), tmp_path, Rows=60000, Columns=60000)
    assert "exceeds" in series.damaged[0]


def test_a_file_that_inflates_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("qcnode.imaging.header.MAX_INFLATED_BYTES", 1 << 16)
    (path,) = write_head(tmp_path, head(slices=(0,)))
    image = pydicom.dcmread(path)
    image.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    image.save_as(path)
    assert "inflates" in read_files([path])[1][0].reason


def test_few_thick_slices_make_no_localizer(tmp_path):
    series = at((0, 4), tmp_path)
    assert not series.is_localizer
    assert replace(series, description="AAHead_Scout").is_localizer
