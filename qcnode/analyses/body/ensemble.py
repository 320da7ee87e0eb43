"""What each member of the ensemble makes of a study's slabs."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from qcnode.analyses.body.slabs import (
    LANDMARK_REACH_MM,
    Compartment,
    Landmark,
    Slabs,
    network_input,
)
from qcnode.domain.stack import Pixels
from qcnode.inference.models import Model, Network, side_by_side

KIND = "body"
LONGEST_THIGH_MM = 560
_HEDGE = 0.03
_OUTLIER = 9.0  # a slab that is three SD off has no further say in where a landmark lies


@dataclass(frozen=True, kw_only=True)
class Opinion:
    """One member's."""

    areas: Pixels
    """In pixels, as [slab, compartment]."""
    area_variances: Pixels
    heights_mm: NDArray[np.float64]
    """Of each landmark. One that is out of reach is put just beyond the slabs' reach."""
    height_sds_mm: NDArray[np.float64]
    liver: NDArray[np.bool_]


@dataclass(frozen=True)
class Segmentation:
    opinions: list[Opinion]
    shares: Pixels
    """The members' mean, as [slab, compartment, row, column]."""

    def height_mm(self, landmark: Landmark) -> float:
        return float(np.median([opinion.heights_mm[landmark] for opinion in self.opinions]))


def segment(model: Model, slabs: Slabs, swapped: NDArray[np.bool_]) -> Segmentation:
    images = network_input(slabs.total, slabs.minor, slabs.fat)
    images[swapped, 2] = 0  # judged by shape alone, it still helps to find the landmarks
    scanned = slabs.scanned > 0.5

    def ask(network: Network) -> tuple[Opinion, Pixels]:
        shares, area_variances, distances, variances = network(images)
        heights_mm, sds_mm = _landmarks(
            slabs.axes[0].centres_mm[scanned], distances[scanned], variances[scanned]
        )
        opinion = Opinion(
            areas=_areas(shares),
            area_variances=area_variances,
            heights_mm=heights_mm,
            height_sds_mm=sds_mm,
            liver=shares[:, Compartment.LIVER] > 0.7,
        )
        return opinion, shares

    opinions, total = [], np.zeros((len(images), len(Compartment), *images.shape[2:]), np.float32)
    for opinion, shares in side_by_side(ask, model.networks):
        opinions.append(opinion)
        total += shares
    total /= len(opinions)
    return Segmentation(opinions, total)


def _areas(shares: Pixels) -> Pixels:
    """A network never says quite none or all, which over a lean belly adds up to much fat."""
    areas, kinds = shares.sum(axis=(2, 3)), slice(Compartment.SUBCUTANEOUS_FAT, Compartment.LEAN)
    fat = shares[:, kinds].sum(axis=1)
    firm = np.clip((fat - _HEDGE) / (1 - 2 * _HEDGE), 0, 1) / np.maximum(fat, _HEDGE)
    areas[:, kinds] = np.einsum("scyx,syx->sc", shares[:, kinds], firm)
    return np.asarray(areas)


def _landmarks(
    heights_mm: NDArray[np.float64], distances: Pixels, variances: Pixels
) -> NDArray[np.float64]:
    """Each landmark's height and its SD, as [2, landmark]."""
    located = [_locate(heights_mm, distances[:, one], variances[:, one]) for one in Landmark]
    # A calf can pass for a thigh, so slabs too far below the hip have no say about the knee.
    near = heights_mm > located[Landmark.HIP][0] - LONGEST_THIGH_MM
    located[Landmark.KNEE] = _locate(
        heights_mm[near], distances[near, Landmark.KNEE], variances[near, Landmark.KNEE]
    )
    return np.transpose(located)


def _locate(
    heights_mm: NDArray[np.float64], distances: Pixels, variances: Pixels
) -> tuple[float, float]:
    """The height at which a landmark agrees best with the distances that the slabs report."""
    reach = LANDMARK_REACH_MM
    candidates = np.arange(heights_mm[0] - reach, heights_mm[-1] + reach + 1)
    expected = np.clip((heights_mm - candidates[:, None]) / reach, -1, 1)
    misfit = np.minimum((expected - distances) ** 2 / variances, _OUTLIER)
    best = candidates[misfit.sum(axis=1).argmin()]
    near = np.abs(heights_mm - best) < reach / 2
    return float(best), float(reach * np.sqrt(variances[near].min()) if near.any() else reach / 2)
