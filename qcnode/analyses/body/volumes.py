"""From the areas in each slab to litres between landmarks."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from qcnode.analyses.body.ensemble import Opinion, Segmentation
from qcnode.analyses.body.slabs import SLAB_MM, VOXEL_L, Compartment, Landmark, Slabs
from qcnode.domain.vocabulary import Quantity
from qcnode.uncertainty.ensemble import Estimate, pool

_LANDMARK_TOLERANCE_MM = 8
_SHARED_ERROR = 0.25  # the correlation assumed between the errors of any two slabs
_CUT_PIXELS = 20

Limit = tuple[Landmark, float]
"""So many millimetres above a landmark."""


@dataclass(frozen=True)
class Definition:
    compartments: tuple[Compartment, ...]
    bottom: Limit
    top: Limit
    margin_mm: float = 0
    """For a compartment that ends by itself, how far below its bottom it is still counted."""


_FAT = (Compartment.SUBCUTANEOUS_FAT, Compartment.VISCERAL_FAT, Compartment.OTHER_FAT)
_LEAN = (Compartment.LEAN, Compartment.LIVER)
DEFINITIONS = {
    Quantity.VISCERAL_FAT: Definition(
        (Compartment.VISCERAL_FAT,), (Landmark.HIP, -30), (Landmark.DOME, 0), 15
    ),
    Quantity.ABDOMINAL_SUBCUTANEOUS_FAT: Definition(
        (Compartment.SUBCUTANEOUS_FAT,), (Landmark.HIP, 0), (Landmark.DOME, 0)
    ),
    Quantity.TOTAL_ADIPOSE_TISSUE: Definition(_FAT, (Landmark.KNEE, 0), (Landmark.DOME, 0)),
    Quantity.TOTAL_LEAN_TISSUE: Definition(_LEAN, (Landmark.KNEE, 0), (Landmark.DOME, 0)),
    Quantity.THIGH_MUSCLE: Definition((Compartment.LEAN,), (Landmark.KNEE, 0), (Landmark.HIP, -25)),
}


@dataclass(frozen=True, kw_only=True)
class Extent:
    """How much of a quantity's range was scanned."""

    slabs: NDArray[np.bool_]
    length_mm: float
    whole: bool
    cut: bool
    """The field of view cuts through the tissue."""


def extent(quantity: Quantity, slabs: Slabs, segmentation: Segmentation) -> Extent:
    definition = DEFINITIONS[quantity]
    low, high = (
        segmentation.height_mm(mark) + above for mark, above in (definition.bottom, definition.top)
    )
    first, last = slabs.axes[0].ends_mm
    within = slabs.axes[0].within(low, high) > 0
    seen = np.pad(slabs.in_view[within], [(0, 0), (1, 1), (1, 1)])
    rim = seen[:, 1:-1, 1:-1] & ~(
        seen[:, :-2, 1:-1] & seen[:, 2:, 1:-1] & seen[:, 1:-1, :-2] & seen[:, 1:-1, 2:]
    )
    tissue = sum(segmentation.shares[within, one][rim] for one in definition.compartments)
    return Extent(
        slabs=within,
        length_mm=max(0.0, min(high, last) - max(low, first)),
        whole=first - _LANDMARK_TOLERANCE_MM <= low < high <= last + _LANDMARK_TOLERANCE_MM,
        cut=int(np.greater(tissue, 0.5).sum()) > _CUT_PIXELS,
    )


def estimate_volume(quantity: Quantity, slabs: Slabs, segmentation: Segmentation) -> Estimate:
    sums = [_litres(DEFINITIONS[quantity], slabs, opinion) for opinion in segmentation.opinions]
    return pool(*np.transpose(sums))


def _litres(definition: Definition, slabs: Slabs, opinion: Opinion) -> tuple[float, float]:
    """One member's mean and variance."""
    up, compartments = slabs.axes[0], list(definition.compartments)
    litres = opinion.areas[:, compartments].sum(axis=1) * VOXEL_L
    sds = np.sqrt(opinion.area_variances[:, compartments].sum(axis=1)) * VOXEL_L
    limits = (definition.bottom, definition.top)
    low, high = (opinion.heights_mm[landmark] + above for landmark, above in limits)
    weights = up.within(low - definition.margin_mm, high)
    weights[[0, -1]] = np.minimum(weights, slabs.scanned)[[0, -1]]  # the grid overhangs the scan

    variance = _SHARED_ERROR * (weights @ sds) ** 2 + (1 - _SHARED_ERROR) * (weights**2 @ sds**2)
    for height, (landmark, _) in zip((low, high), limits, strict=True):
        litres_per_mm = np.interp(height, up.centres_mm, litres, left=0, right=0) / SLAB_MM
        variance += (litres_per_mm * opinion.height_sds_mm[landmark]) ** 2
    return float(weights @ litres), float(variance)
