"""Stacks as the DICOM files that a scanner would send. All say that they are synthetic."""

from collections.abc import Sequence
from enum import StrEnum
from itertools import cycle
from pathlib import Path

import numpy as np
from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset

from qcnode.domain.identity import derived_uid
from qcnode.domain.series import Subject
from qcnode.domain.stack import Stack
from qcnode.domain.vocabulary import Contrast

_BRIGHTEST = 4000


class Vendor(StrEnum):
    SIEMENS = "SIEMENS"
    GE = "GE MEDICAL SYSTEMS"
    PHILIPS = "Philips Medical Systems"


# Each channel's mark in a Siemens description, a GE description and a Philips image type.
_MARKS = {
    Contrast.DIXON_W: ("_W", "WATER: ", "W"),
    Contrast.DIXON_F: ("_F", "FAT: ", "F"),
    Contrast.DIXON_IP: ("_in", "InPhase: ", "IP"),
    Contrast.DIXON_OP: ("_opp", "OutPhase: ", "OP"),
}


def write_study(
    stacks: Sequence[Stack], subject: Subject, folder: Path, vendor: Vendor = Vendor.SIEMENS
) -> list[Path]:
    """One series for each stack, except that Philips puts a station's channels into one."""
    folder.mkdir(parents=True, exist_ok=True)
    voxels = [
        np.maximum(np.concatenate([one.load() for one in stack.volumes]), 0) for stack in stacks
    ]
    common_scale = _BRIGHTEST / max(float(one.max()) for one in voxels)
    numbers: dict[object, int] = {}
    paths: list[Path] = []
    for stack, volume in zip(stacks, voxels, strict=True):
        together = vendor is Vendor.PHILIPS and stack.acquisition.dixon
        number = numbers.setdefault(
            stack.acquired if together else stack.series_uid, len(numbers) + 1
        )
        image = _header(stack, subject, number, vendor)
        scale = common_scale
        if (
            vendor is Vendor.PHILIPS
        ):  # each channel fills the range, and a private slope says by how much
            scale = _BRIGHTEST / float(volume.max())
            image.private_block(0x2005, "Philips MR Imaging DD 001", create=True).add_new(
                0x0E, "FL", scale
            )
        for corner, pixels in zip(cycle(stack.geometry.corners_mm), volume):
            image.InstanceNumber = len(paths) + 1
            image.SOPInstanceUID = derived_uid(image.SeriesInstanceUID, len(paths))
            image.ImagePositionPatient = _decimals(corner)
            image.PixelData = np.rint(pixels * scale).astype("<u2").tobytes()
            paths.append(folder / f"{number:03d}-{len(paths):04d}.dcm")
            image.save_as(paths[-1], enforce_file_format=True)
    return paths


def _header(stack: Stack, subject: Subject, number: int, vendor: Vendor) -> Dataset:
    acquisition, geometry = stack.acquisition, stack.geometry
    description, image_type = acquisition.description, ["ORIGINAL", "PRIMARY", "OTHER"]
    if acquisition.dixon:
        suffix, prefix, letter = _MARKS[acquisition.dixon]
        description, image_type = {
            Vendor.SIEMENS: (f"t1_vibe_dixon_tra{suffix}", ["ORIGINAL", "PRIMARY", "M", "ND"]),
            Vendor.GE: (
                f"{prefix}Ax LAVA-Flex",
                ["DERIVED", "PRIMARY", "DIXON", prefix[:-2].upper()],
            ),
            Vendor.PHILIPS: ("mDIXON", ["DERIVED", "PRIMARY", letter, letter, "DERIVED"]),
        }[vendor]
    image = Dataset()
    image.file_meta = FileMetaDataset()
    image.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    values = {
        "SpecificCharacterSet": "ISO_IR 192",
        "SOPClassUID": uid.MRImageStorage,
        "Modality": "MR",
        "Manufacturer": vendor.value,
        "ImageComments": "Synthetic: not an examination of a patient",
        "PatientName": subject.patient_name,
        "PatientID": subject.patient_id,
        "PatientBirthDate": subject.birth_date,
        "PatientSex": subject.sex,
        "PatientAge": subject.age,
        "PatientSize": subject.height,
        "StudyInstanceUID": subject.study_uid,
        "StudyDate": subject.study_date,
        "StudyTime": subject.study_time,
        "StudyDescription": subject.study_description,
        "AccessionNumber": subject.accession,
        "SeriesInstanceUID": derived_uid(subject.study_uid, number),
        "SeriesNumber": number,
        "SeriesDescription": description,
        "FrameOfReferenceUID": derived_uid(subject.study_uid, "frame"),
        "AcquisitionDateTime": stack.acquired and f"{stack.acquired:%Y%m%d%H%M%S}",
        "ImageType": image_type,
        "BodyPartExamined": acquisition.body_part,
        "ScanningSequence": list(acquisition.scanning_sequence),
        "MagneticFieldStrength": acquisition.field_t,
        "RepetitionTime": acquisition.repetition_ms,
        "EchoTime": acquisition.echo_ms,
        "FlipAngle": acquisition.flip_degrees,
        "ContrastBolusAgent": "Gadolinium" if acquisition.contrast_agent else None,
        "ImageOrientationPatient": _decimals((*geometry.along_row, *geometry.along_column)),
        "PixelSpacing": _decimals(geometry.spacing_mm[:2]),
        "SliceThickness": _decimals(geometry.spacing_mm[2:]),
        "Rows": geometry.rows,
        "Columns": geometry.columns,
        "SamplesPerPixel": 1,
        "PhotometricInterpretation": "MONOCHROME2",
        "BitsAllocated": 16,
        "BitsStored": 12,
        "HighBit": 11,
        "PixelRepresentation": 0,
    }
    for keyword, value in values.items():
        setattr(image, keyword, value)
    return image


def _decimals(numbers: Sequence[float]) -> list[str]:
    return [f"{number:.8g}" for number in numbers]
