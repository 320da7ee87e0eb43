"""The median signal fat fraction of the liver."""

import numpy as np
from numpy.typing import NDArray

from qcnode.analyses.body.ensemble import Segmentation
from qcnode.analyses.body.slabs import VOXEL_L, Compartment, Slabs
from qcnode.uncertainty.ensemble import Estimate, pool

_ENOUGH_LIVER_L = 0.04


def liver_slabs(segmentation: Segmentation) -> NDArray[np.bool_]:
    return np.asarray((segmentation.shares[:, Compartment.LIVER] > 0.5).sum(axis=(1, 2)) > 20)


def estimate_liver_fat(slabs: Slabs, segmentation: Segmentation) -> Estimate | None:
    """In percent. None unless every member finds enough liver."""
    cores = [_eroded(opinion.liver) for opinion in segmentation.opinions]
    if min(core.sum() for core in cores) * VOXEL_L < _ENOUGH_LIVER_L:
        return None
    floor = _noise_floor(slabs, segmentation)
    return pool(*np.transpose([_fraction(slabs, core, floor) for core in cores]))


def _eroded(mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Without its rim, where the liver shares voxels with the fat around it."""
    core = mask.copy()
    for axis in (1, 2):
        core &= np.roll(mask, 1, axis) & np.roll(mask, -1, axis)
    core[1:] &= mask[:-1]
    core[:-1] &= mask[1:]
    return core


def _noise_floor(slabs: Slabs, segmentation: Segmentation) -> float:
    """What the fat image shows where there is nothing. It adds to a lean liver's fat."""
    if slabs.fat is None:
        return 0.0
    here = liver_slabs(segmentation)
    air = (segmentation.shares[here, Compartment.NOTHING] > 0.95) & slabs.in_view[here]
    return float(np.median(slabs.fat[here][air])) if air.any() else 0.0


def _fraction(slabs: Slabs, core: NDArray[np.bool_], floor: float) -> tuple[float, float]:
    """One member's mean and variance."""
    total = np.maximum(slabs.total[core], 1e-6)
    fat = (slabs.minor if slabs.fat is None else slabs.fat)[core]
    as_seen = 100 * fat / total
    # The mean of a Rician magnitude is close to this sum of squares at any signal.
    cleared = np.sign(fat) * np.sqrt(np.maximum(fat**2 - 0.8 * floor**2, 0))
    percent = 100 * cleared / (total - fat + cleared)
    median = float(np.median(percent))
    slab_of = np.nonzero(core)[0]
    between_slabs = np.var([np.median(percent[slab_of == slab]) for slab in np.unique(slab_of)])
    correction = float(np.median(as_seen)) - median
    return median, float(between_slabs / 4 + (correction / 3) ** 2 + 0.2**2)
