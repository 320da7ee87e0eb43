"""Labels as a Segmentation, and numbers as a Parametric Map."""

from typing import Any

import highdicom as hd
import numpy as np
from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset

from qcnode.domain.grid import Image
from qcnode.domain.identity import PRODUCT, derived_uid
from qcnode.domain.report import Report
from qcnode.domain.results import VoxelMap
from qcnode.domain.vocabulary import MapKind
from qcnode.reports import codes
from qcnode.reports.envelope import Edition, Shelf, address, identity, item, stand_in

_SHELVES = {
    MapKind.RENAL_CORTEX: Shelf("qcnode renal cortex", 9903),
    MapKind.RENAL_FLOW: Shelf("qcnode renal blood flow", 9904),
    MapKind.RECONSTRUCTION_SD: Shelf("qcnode reconstruction SD", 9905),
}
_LEVELS = 65535
_CAVEAT = "Automatic and unverified. Not for diagnosis"


def map_object(voxel_map: VoxelMap, report: Report, edition: Edition) -> Dataset:
    frame = voxel_map.frame_of_reference or derived_uid(voxel_map.sources[0].series_uid)
    source = stand_in(voxel_map.sources[0], report)
    source.update(_plane(voxel_map.image, frame))
    source.file_meta = FileMetaDataset()
    source.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    shared = identity(report, edition, _SHELVES[voxel_map.kind]) | {
        "source_images": [source],
        "device_serial_number": edition.device_uid,
        "content_description": _CAVEAT,
        "content_label": PRODUCT.upper(),
    }
    write = _segmentation if voxel_map.kind is MapKind.RENAL_CORTEX else _parametric_map
    dataset = write(voxel_map, frame, shared)
    # The stand-in has no true place, so no frame may cite it. The series is cited as a whole.
    for group in (
        *dataset.SharedFunctionalGroupsSequence,
        *dataset.PerFrameFunctionalGroupsSequence,
    ):
        group.pop("DerivationImageSequence", None)
    dataset.SourceImageSequence = [
        item(ReferencedSOPClassUID=one.class_uid, ReferencedSOPInstanceUID=one.instance_uid)
        for one in voxel_map.sources
    ]
    dataset.ReferencedSeriesSequence[0].ReferencedInstanceSequence = dataset.SourceImageSequence
    address(dataset, report.subject, edition)
    return dataset


def _plane(image: Image, frame: str) -> Dataset:
    geometry = image.grid.geometry
    return item(
        Modality="MR",
        FrameOfReferenceUID=frame,
        Rows=geometry.rows,
        Columns=geometry.columns,
        PixelSpacing=list(geometry.spacing_mm[:2]),
        SliceThickness=geometry.spacing_mm[2],
        ImageOrientationPatient=[*geometry.along_row, *geometry.along_column],
        ImagePositionPatient=list(geometry.corners_mm[0]),
    )


def _volume(voxels: np.ndarray, image: Image, frame: str) -> hd.Volume:
    """With its axes at exact right angles, which a header's rounded directions are not."""
    affine, spacing_mm = image.grid.affine.copy(), image.grid.spacing_mm
    left, _, right = np.linalg.svd(affine[:3, :3] / spacing_mm)
    affine[:3, :3] = left @ right * spacing_mm
    return hd.Volume(voxels, affine, "PATIENT", frame)


def _segmentation(voxel_map: VoxelMap, frame: str, shared: dict[str, Any]) -> Dataset:
    labels, model = voxel_map.image.voxels, voxel_map.model
    present = {side: label for label, side in enumerate(codes.SIDES, 1) if (labels == label).any()}
    descriptions = []
    for number, side in enumerate(present, 1):
        description = hd.seg.SegmentDescription(
            number,
            f"Renal cortex, {side}",
            codes.ANATOMICAL_STRUCTURE,
            codes.RENAL_CORTEX,
            "AUTOMATIC",
            hd.AlgorithmIdentificationSequence(model.name, codes.NEURAL_NETWORK, model.version),
        )
        kind = description.SegmentedPropertyTypeCodeSequence[0]
        kind.SegmentedPropertyTypeModifierCodeSequence = [
            hd.sr.CodedConcept.from_code(codes.SIDES[side])
        ]
        descriptions.append(description)
    numbered = sum(number * (labels == label) for number, label in enumerate(present.values(), 1))
    return hd.seg.Segmentation(
        pixel_array=_volume(np.asarray(numbered, np.uint8), voxel_map.image, frame),
        segmentation_type="BINARY",
        segment_descriptions=descriptions,
        **shared,
    )


def _parametric_map(voxel_map: VoxelMap, frame: str, shared: dict[str, Any]) -> Dataset:
    """In 16 bits, which more viewers show than floating point. Zero stays exactly zero."""
    values = voxel_map.image.voxels.astype(np.float64)
    slope = (max(values.max(), 0) - min(values.min(), 0)) / (_LEVELS - 1) or 1
    zero = np.ceil(-min(values.min(), 0) / slope)
    stored = np.rint(values / slope + zero).clip(0, _LEVELS).astype(np.uint16)
    quantity, unit = codes.MAPS[voxel_map.kind]
    mapping = hd.pm.RealWorldValueMapping(
        "1",
        quantity.meaning,
        unit,
        (0, _LEVELS),
        float(slope),
        float(-zero * slope),
        quantity_definition=quantity,
    )
    width = float(np.ceil(np.percentile(np.append(values[values > 0], slope), 99) / slope)) + 1
    numbers = hd.pm.ParametricMap(
        pixel_array=_volume(stored, voxel_map.image, frame),
        contains_recognizable_visual_features=voxel_map.kind is MapKind.RECONSTRUCTION_SD,
        real_world_value_mappings=[mapping],
        voi_lut_transformations=[hd.VOILUTTransformation(float(zero + width / 2), width)],
        **shared,
    )
    numbers.Laterality = ""
    return numbers
