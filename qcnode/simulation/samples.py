"""Small studies of made-up patients, sound and faulty. They need no data files of ours.

The head is matplotlib's sample MR slice, the CT is pydicom's, and the bodies are drawn.
"""

import gzip
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pydicom
from matplotlib import cbook
from pydicom.data import get_testdata_file

from qcnode.domain.asl import Examination
from qcnode.domain.grid import Grid
from qcnode.domain.identity import derived_uid
from qcnode.domain.labelling import Labelling, Role, Scheme
from qcnode.domain.series import Subject
from qcnode.domain.stack import Acquisition, Geometry, Stack, Volume
from qcnode.domain.vocabulary import Quantity
from qcnode.settings.analysis import AslProtocol
from qcnode.simulation.asl import label_pairs, scan_kidneys
from qcnode.simulation.dicom import Vendor, write_study
from qcnode.simulation.kidneys import Abdomen, Section
from qcnode.simulation.scanner import WATER_FAT, Protocol, scan
from qcnode.simulation.shapes import draw_body, with_arms
from qcnode.simulation.signal import emit

T1_BRAIN = Acquisition(
    description="t1_se_sag",
    body_part="BRAIN",
    scanning_sequence=("SE",),
    repetition_ms=550,
    echo_ms=12,
)
T2_BRAIN = replace(T1_BRAIN, description="t2_tse_sag", repetition_ms=4500, echo_ms=100)
PCASL = AslProtocol(
    match="kidney_pcasl", scheme=Scheme.PCASL, duration_s=1.5, delay_s=1.5, suppression_pulses=2
)
_FLOW_PER_SIGNAL = 9253  # under that protocol at 3 T


@dataclass(frozen=True)
class Sample:
    name: str
    story: str
    subject: Subject
    files: list[Path]


def made_up(name: str) -> Subject:
    return Subject(
        study_uid=derived_uid("sample", name),
        patient_id=f"SYNTHETIC-{name}",
        patient_name=f"SYNTHETIC^{name}",
        study_date="20260101",
        study_time="090000",
        study_description="Synthetic study, not a patient's",
    )


def head(acquisition: Acquisition = T1_BRAIN, slices: tuple[int, ...] = (0, 1, 2, 3, 4)) -> Stack:
    """The one sample slice, repeated at the given positions."""
    packed = Path(cbook.get_sample_data("s1045.ima.gz", asfileobj=False)).read_bytes()
    pixels = np.frombuffer(gzip.decompress(packed), ">u2").reshape(256, 256).astype(np.float32)
    geometry = Geometry(
        rows=256,
        columns=256,
        spacing_mm=(1, 1, 5),
        along_row=(0, 1, 0),
        along_column=(0, 0, -1),
        corners_mm=tuple((-5.0 * index, -128, 128) for index in slices),
    )
    volume = Volume(slices=(partial(np.asarray, pixels),) * len(slices))
    return Stack(
        series_uid=acquisition.description,
        acquisition=acquisition,
        geometry=geometry,
        volumes=(volume,),
    )


def dixon(protocol: Protocol, seed: int = 0) -> tuple[list[Stack], dict[Quantity, float]]:
    """A drawn body's stacks, and its true values."""
    rng = np.random.default_rng(seed)
    body = with_arms(draw_body(rng), rng)
    signal = emit(body, rng, liver_fat_percent=12)
    return scan(body, signal, protocol, rng), body.volumes_l() | {Quantity.LIVER_FAT: 12}


def kidneys(
    seed: int = 0, *, sides: str = "LR", breathing_mm: float = 3, snr: float = 3.3
) -> tuple[Examination, float]:
    """A drawn body's renal ASL, and the true flow in its cortex by the consensus formula."""
    rng = np.random.default_rng(seed)
    affine = np.array([[0, 0, 3.0, -166], [5, 0, 0, -10], [0, -3, 0, 118], [0, 0, 0, 1]])
    section = Section(Abdomen.of(draw_body(rng)), rng, sides=sides)
    seen = scan_kidneys(section, Grid(affine, (5, 80, 112)), rng, t1_breath_mm=4)
    images, signal = label_pairs(
        seen, rng, signal=0.03, pairs=12, breathing_mm=breathing_mm, snr=snr
    )
    examination = Examination(
        m0=seen.m0,
        t1_ms=seen.t1_ms,
        images=images,
        roles=(Role.CONTROL, Role.LABEL) * 12,
        labelling=Labelling(**PCASL.model_dump(exclude={"match"}, exclude_none=True)),
        field_t=3,
    )
    return examination, float(signal[seen.shares.cortex > 0.5].mean()) * _FLOW_PER_SIGNAL


def kidney_stacks(examination: Examination) -> list[Stack]:
    """With headers that, like most, say neither the timing nor which image is the label."""
    images = {
        "kidney_m0": (examination.m0, 1500),
        "kidney_t1map": (examination.t1_ms, 1),
        "kidney_pcasl": (examination.images, 1500),
    }
    return [
        Stack(
            series_uid=name,
            acquisition=Acquisition(
                description=name, body_part="KIDNEY", field_t=3, repetition_ms=6000
            ),
            geometry=image.grid.geometry,
            volumes=tuple(
                Volume(slices=tuple(partial(np.multiply, one, scale) for one in volume))
                for volume in image.voxels.reshape(-1, *image.grid.shape)
            ),
        )
        for name, (image, scale) in images.items()
    ]


def write_samples(folder: Path) -> list[Sample]:
    whole = Protocol(channels=WATER_FAT, pixel_mm=3, slice_mm=6, station_mm=300, noise=0.008)
    studies = {
        "sound": ("A head scan with the right header", [head()]),
        "wrong-part": (
            "The same scan, registered as a knee",
            [head(replace(T1_BRAIN, body_part="KNEE"))],
        ),
        "wrong-contrast": ("The same T1-weighted scan under a T2 header", [head(T2_BRAIN)]),
        "gap": ("A series that has lost a slice", [head(slices=(0, 1, 2, 4, 5))]),
        "dixon": ("A Dixon study from neck to knee", dixon(whole)[0]),
        "swap": (
            "A Dixon study whose thigh station has fat and water swapped",
            dixon(replace(whole, swapped_stations=(3,)), 1)[0],
        ),
        "renal": ("Renal ASL during paced breathing", kidney_stacks(kidneys()[0])),
    }
    samples = [
        Sample(
            name,
            story,
            made_up(name),
            write_study(stacks, made_up(name), folder / name, Vendor.SIEMENS),
        )
        for name, (story, stacks) in studies.items()
    ]
    return [*samples, _ct(folder)]


def _ct(folder: Path) -> Sample:
    subject = made_up("ct")
    image = pydicom.dcmread(str(get_testdata_file("CT_small.dcm", download=False)))
    image.StudyInstanceUID, image.PatientID, image.PatientName = (
        subject.study_uid,
        subject.patient_id,
        subject.patient_name,
    )
    image.save_as(folder / "ct.dcm")
    return Sample("ct", "A CT image, sent by mistake", subject, [folder / "ct.dcm"])
