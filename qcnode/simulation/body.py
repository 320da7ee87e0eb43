"""A body as a map of tissues, and the true answers that follow from it."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from qcnode.domain.stack import Pixels, Vector
from qcnode.domain.vocabulary import Quantity
from qcnode.imaging.resample import Axes, Axis

THIGH_TOP_BELOW_HIP_MM = 25


class Tissue(IntEnum):
    AIR = 0
    SUBCUTANEOUS_FAT = 1
    VISCERAL_FAT = 2
    OTHER_FAT = 3
    MUSCLE = 4
    LIVER = 5
    KIDNEY = 6
    ORGAN = 7
    BONE = 8
    GAS = 9
    SOFT = 10
    ARM_FAT = 11
    ARM_MUSCLE = 12


FAT = (Tissue.SUBCUTANEOUS_FAT, Tissue.VISCERAL_FAT, Tissue.OTHER_FAT)
LEAN = (Tissue.MUSCLE, Tissue.LIVER, Tissue.KIDNEY, Tissue.ORGAN, Tissue.SOFT)


@dataclass(frozen=True, kw_only=True)
class Body:
    """Indices run towards the head, the back and the left. Heights count from the first slice.

    A landmark is None when it is not known where it lies.
    """

    tissues: NDArray[np.uint8]
    spacing_mm: Vector
    knee_mm: float | None
    """The lower end of the thigh muscles."""
    hip_mm: float | None
    """The top of the femoral heads."""
    dome_mm: float | None
    """The top of the liver."""
    texture: NDArray[np.float16] | None = None
    """Detail within the soft tissues, from about -1 to 1."""

    @property
    def axes(self) -> Axes:
        (slices, rows, columns), (up_mm, back_mm, left_mm) = self.tissues.shape, self.spacing_mm
        return (
            Axis.regular(0, up_mm, slices),
            Axis.around(0, back_mm, rows),
            Axis.around(0, left_mm, columns),
        )

    def mask(self, *tissues: Tissue) -> NDArray[np.bool_]:
        return np.isin(np.arange(len(Tissue)), tissues)[self.tissues]

    def litres(self, tissues: tuple[Tissue, ...], low_mm: float, high_mm: float) -> float:
        voxels = self.mask(*tissues).sum(axis=(1, 2)) @ self.axes[0].within(low_mm, high_mm)
        return float(voxels * np.prod(self.spacing_mm) / 1e6)

    def volumes_l(self) -> dict[Quantity, float]:
        """Every volume whose range this body holds."""
        knee, hip, dome = self.knee_mm, self.hip_mm, self.dome_mm
        if hip is None or dome is None:
            return {}
        volumes = {
            Quantity.VISCERAL_FAT: self.litres((Tissue.VISCERAL_FAT,), -np.inf, np.inf),
            Quantity.ABDOMINAL_SUBCUTANEOUS_FAT: self.litres((Tissue.SUBCUTANEOUS_FAT,), hip, dome),
        }
        if knee is not None:
            volumes |= {
                Quantity.TOTAL_ADIPOSE_TISSUE: self.litres(FAT, knee, dome),
                Quantity.TOTAL_LEAN_TISSUE: self.litres(LEAN, knee, dome),
                Quantity.THIGH_MUSCLE: self.litres(LEAN, knee, hip - THIGH_TOP_BELOW_HIP_MM),
            }
        return volumes


def smooth_noise(rng: np.random.Generator, shape: tuple[int, ...], *grain: float) -> Pixels:
    """A random field of about unit spread whose features are `grain` voxels wide on each axis."""
    sizes = [int(count / width) + 3 for count, width in zip(shape, grain, strict=True)]
    field = rng.standard_normal(sizes, np.float32)
    for count, width in zip(shape, grain, strict=True):
        distance = 1 + np.arange(count)[:, None] / width - np.arange(len(field))
        weights = np.exp(-(distance**2) / 0.7, dtype=np.float32)
        weights[weights < 1e-4] = 0  # denormal numbers make the product crawl
        weights /= np.linalg.norm(weights, axis=1, keepdims=True)
        field = np.tensordot(field, weights, axes=(0, 1))
    return field


def soften(mask: NDArray[np.bool_], width: int) -> Pixels:
    """The share of each voxel's neighbours, within its slice, that are in the mask."""
    blurred = ndimage.uniform_filter(mask.astype(np.float32), (1, width, width), mode="nearest")
    return np.asarray(blurred)
