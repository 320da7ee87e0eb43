"""Finding slabs in which the scanner took fat for water."""

import numpy as np
from numpy.typing import NDArray

from qcnode.analyses.body.slabs import Compartment, Slabs, network_input
from qcnode.inference.models import Model

_SURE = 0.85
_SWAPPED_SHARE = 0.15
_ENOUGH_PIXELS = 60


def find_swaps(model: Model, slabs: Slabs) -> NDArray[np.bool_]:
    """By slab. One slab alone is not believed, and the neighbours of a swap are not trusted."""
    suspect = contradiction(model, slabs) > _SWAPPED_SHARE
    paired = np.append(suspect[1:] & suspect[:-1], False)
    return np.asarray(np.convolve(paired, np.ones(4))[1:-2] > 0)


def contradiction(model: Model, slabs: Slabs) -> NDArray[np.float64]:
    """How much of each slab's tissue has the opposite fat fraction to what its shape says.

    The network is shown only W+F and |W-F|, which are the same with or without a swap. A swap
    contradicts it in fat and in lean tissue at once, which its own mistakes seldom do.
    """
    if slabs.fat is None:
        return np.zeros(len(slabs.total))
    shares = model.networks[0](network_input(slabs.total, slabs.minor, None))[0]
    fat = shares[:, Compartment.SUBCUTANEOUS_FAT : Compartment.OTHER_FAT + 1].sum(axis=1) > _SURE
    lean = shares[:, Compartment.LEAN] + shares[:, Compartment.LIVER] > _SURE
    watery, fatty = slabs.fat < 0.3 * slabs.total, slabs.fat > 0.7 * slabs.total
    in_both = np.minimum(_share(fat, watery), _share(lean, fatty))
    overall = _share(fat | lean, fat & watery | lean & fatty)
    return np.where(overall > 0.5, overall, in_both)  # a thin leg has too little fat to judge


def _share(tissue: NDArray[np.bool_], wrong: NDArray[np.bool_]) -> NDArray[np.float64]:
    judged = np.maximum(tissue.sum(axis=(1, 2)), _ENOUGH_PIXELS)
    return np.asarray((tissue & wrong).sum(axis=(1, 2)) / judged)
