"""The slices in one MR object, each with its place, whether it is classic, Enhanced or tiled."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from pydicom import Dataset

from qcnode.domain.stack import Acquisition, Vector
from qcnode.imaging import mosaic
from qcnode.imaging.acquisition import (
    ACQUISITION_KEYS,
    read_acquisition,
    read_b_value,
    read_rescale,
)
from qcnode.imaging.pixels import PixelData, SliceReader
from qcnode.imaging.tags import Key, Memo, Tags

_GROUPS: tuple[Key, ...] = (
    # The vendors' own groups come first, so that the standard's overrule them.
    (0x2005, "PHILIPS MR IMAGING DD 005", 0x0F, "SQ"),
    (0x0021, "SIEMENS MR SDI 02", 0xFE, "SQ"),
    *("PixelMeasuresSequence", "PlanePositionSequence", "PlaneOrientationSequence"),
    *("PixelValueTransformationSequence", "FrameContentSequence", "FrameAnatomySequence"),
    *("MRImageFrameTypeSequence", "MRTimingAndRelatedParametersSequence", "MREchoSequence"),
    *("MRModifierSequence", "MRDiffusionSequence", "MRReceiveCoilSequence"),
    *("MRImagingModifierSequence", "MRAveragesSequence", "MRFOVGeometrySequence"),
    *("ContrastBolusUsageSequence", "MRArterialSpinLabelingSequence"),
    "UnassignedSharedConvertedAttributesSequence",
    "UnassignedPerFrameConvertedAttributesSequence",
)
_AXIAL = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0)
_acquisition = Memo(read_acquisition, ACQUISITION_KEYS)


@dataclass(frozen=True, kw_only=True, slots=True)
class Frame:
    read: SliceReader
    acquisition: Acquisition
    rows: int
    columns: int
    pixel_mm: tuple[float, float]
    slice_mm: float
    orientation: tuple[float, ...]
    corner_mm: Vector
    placed: bool
    echo_number: float | None
    b_value: float | None
    block: tuple[str, float | None]
    """Its stack ID and acquisition number, either of which can tell stations apart."""
    order: tuple[float, float, int]
    """Sorts the frames of one position by time."""
    acquired: str


def read_frames(tags: Tags, data: PixelData, count: int, *, enhanced: bool) -> Iterator[Frame]:
    if enhanced:
        shared = _with_groups(tags, tags.items("SharedFunctionalGroupsSequence"))
        own = tags.items("PerFrameFunctionalGroupsSequence")
        for index in range(count):
            yield _frame(_with_groups(shared, own[index : index + 1]), data, index)
        return

    for index in range(count):
        whole = _frame(tags, data, index)
        kinds, shape = whole.acquisition.image_type, (data.rows, data.columns)
        if "MOSAIC" in kinds:
            tiles = mosaic.siemens_tiles(tags, shape, lambda: data.frame(0))
        elif "VFRAME" in kinds:
            tiles = mosaic.uih_tiles(tags, shape)
        else:
            yield whole
            continue
        for box, (left, back, up) in tiles:
            corner = float(left), float(back), float(up)
            read = replace(whole.read, tile=box)
            yield replace(whole, read=read, rows=box[2], columns=box[3], corner_mm=corner)


def _with_groups(tags: Tags, holders: list[Dataset]) -> Tags:
    groups = Tags({}, ()).overlaid(holders)
    return tags.overlaid(item for key in _GROUPS for item in groups.items(key)[:1])


def _frame(tags: Tags, data: PixelData, index: int) -> Frame:
    acquisition = _acquisition(tags)
    pixel_mm = tags.numbers("PixelSpacing")
    slice_mm = abs(tags.number("SpacingBetweenSlices") or tags.number("SliceThickness") or 1)
    orientation = _unit_vectors(tags.numbers("ImageOrientationPatient"))
    corner = tags.numbers("ImagePositionPatient")
    number = tags.number("InstanceNumber") or 0
    sized = len(pixel_mm) == 2 and min(pixel_mm) > 0
    placed = orientation is not None and len(corner) == 3
    if not (placed and sized):  # it can still be looked at, but never measured
        acquisition = replace(acquisition, dixon=None, field_t=None, asl_role=None)
    if not placed:
        normal = np.cross(*np.reshape(orientation or _AXIAL, (2, 3)))
        corner = tuple((normal * (number + index) * slice_mm).tolist())
    slope, intercept = read_rescale(tags)
    return Frame(
        read=SliceReader(data=data, frame=index, slope=slope, intercept=intercept),
        acquisition=acquisition,
        rows=data.rows,
        columns=data.columns,
        pixel_mm=(pixel_mm[0], pixel_mm[1]) if sized else (1.0, 1.0),
        slice_mm=slice_mm,
        orientation=orientation or _AXIAL,
        corner_mm=(corner[0], corner[1], corner[2]),
        placed=placed,
        echo_number=tags.number("EchoNumbers"),
        b_value=read_b_value(tags),
        block=(tags.text("StackID"), tags.number("AcquisitionNumber")),
        order=(
            tags.number("TemporalPositionIndex", "TemporalPositionIdentifier") or 0,
            number,
            index,
        ),
        acquired=tags.text("FrameAcquisitionDateTime", "AcquisitionDateTime")
        or tags.text("AcquisitionDate", "SeriesDate", "StudyDate")
        + tags.text("AcquisitionTime", "SeriesTime"),
    )


@lru_cache(maxsize=256)
def _unit_vectors(orientation: tuple[float, ...]) -> tuple[float, ...] | None:
    """None unless it is two directions at about a right angle."""
    if len(orientation) != 6:
        return None
    vectors = np.reshape(orientation, (2, 3))
    if not 0.9 < np.linalg.norm(np.cross(*vectors)) < 1.1:
        return None
    return tuple((vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).ravel().tolist())
