"""A reconstructed volume as a series of MR images that are marked as derived."""

from collections.abc import Iterator
from typing import Any

import highdicom as hd
import numpy as np
from pydicom import Dataset, uid
from pydicom.valuerep import format_number_as_ds

from qcnode.domain.grid import Image
from qcnode.domain.identity import derived_uid
from qcnode.domain.report import Report
from qcnode.reports.envelope import Edition, Shelf, address, identity, item

SHELF = Shelf("qcnode reconstruction", 9900)
_BRIGHTEST = 4095


def derived_series(image: Image, frame: str, report: Report, edition: Edition) -> Iterator[Dataset]:
    """Each reconstruction is a series of its own, with the UID of the report's one series."""
    geometry, scale = image.grid.geometry, _BRIGHTEST / (float(image.voxels.max()) or 1)
    width = round(float(np.percentile(image.voxels, 99.5)) * scale) + 1
    series_uid = report.series[0].series_uid
    for number, (corner, pixels) in enumerate(
        zip(geometry.corners_mm, image.voxels, strict=True), 1
    ):
        names: dict[str, Any] = identity(report, edition, SHELF) | {
            "series_instance_uid": series_uid,
            "sop_instance_uid": derived_uid(series_uid, number),
            "instance_number": number,
        }
        equipment = names.pop("contributing_equipment")
        dataset = hd.SOPClass(
            study_instance_uid=edition.device_uid,
            sop_class_uid=uid.MRImageStorage,
            modality="MR",
            transfer_syntax_uid=uid.ExplicitVRLittleEndian,
            **names,
        )
        decimals = {
            "ImagePositionPatient": corner,
            "ImageOrientationPatient": (*geometry.along_row, *geometry.along_column),
            "PixelSpacing": geometry.spacing_mm[:2],
            "SliceThickness": geometry.spacing_mm[2:],
        }
        dataset.update(
            item(
                ImageType=["DERIVED", "SECONDARY", "OTHER"],
                DerivationDescription="A learned reconstruction. Not for diagnosis",
                ContributingEquipmentSequence=equipment,
                FrameOfReferenceUID=frame,
                ScanningSequence="RM",
                SequenceVariant="NONE",
                MRAcquisitionType="2D",
                WindowCenter=width // 2,
                WindowWidth=width,
                **dict.fromkeys(("ScanOptions", "RepetitionTime", "EchoTime", "EchoTrainLength")),
                **dict.fromkeys(("PatientPosition", "PositionReferenceIndicator", "Laterality")),
                **{key: list(map(format_number_as_ds, values)) for key, values in decimals.items()},
            )
        )
        stored = np.rint(pixels * scale).astype(np.uint16)
        dataset.set_pixel_data(stored, "MONOCHROME2", 16, generate_instance_uid=False)
        address(dataset, report.subject, edition)
        yield dataset
