"""Finding slabs in which the scanner took fat for water.

The networks are shown only W+F and |W-F|, which are the same with or without a swap, and say from
shape alone what ought to be fat.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from qcnode.analyses.body.slabs import Compartment, Slabs, network_input
from qcnode.domain.stack import Pixels
from qcnode.inference.models import Model, Network

_SURE = 0.85
_SWAPPED_SHARE = 0.15
_ENOUGH_PIXELS = 60

Mask = NDArray[np.bool_]


def find_swaps(model: Model, slabs: Slabs) -> Mask:
    """By slab. One slab alone is not believed, and the neighbours of a swap are not trusted."""
    if slabs.fat is None:
        return np.zeros(len(slabs.total), bool)
    images = slabs.total, slabs.minor, slabs.fat

    def contradicted(networks: Sequence[Network], asked: Mask) -> Mask:
        found = np.zeros_like(asked)
        if asked.any():
            shares = _contradiction(networks, *(image[asked] for image in images))
            found[asked] = shares > _SWAPPED_SHARE
        return found

    # One network screens, and all must confirm. Any two slabs in a row include an even one.
    even = np.arange(len(slabs.total)) % 2 == 0
    suspect = contradicted(model.networks[:1], even)
    suspect |= contradicted(model.networks[:1], np.convolve(suspect, [1, 0, 1])[1:-1] > 0)
    suspect = contradicted(model.networks, suspect)
    paired = np.append(suspect[1:] & suspect[:-1], False)
    return np.asarray(np.convolve(paired, np.ones(4))[1:-2] > 0)


def _contradiction(
    networks: Sequence[Network], total: Pixels, minor: Pixels, fat: Pixels
) -> NDArray[np.float64]:
    """How much of each slab's tissue has the opposite fat fraction to what its shape says.

    A swap is wrong in fat and in lean tissue at once, which the networks' own mistakes seldom are.
    """
    images = network_input(total, minor, None)
    shares = np.mean([network(images)[0] for network in networks], axis=0)
    adipose = (
        shares[:, Compartment.SUBCUTANEOUS_FAT : Compartment.OTHER_FAT + 1].sum(axis=1) > _SURE
    )
    lean = shares[:, Compartment.LEAN] + shares[:, Compartment.LIVER] > _SURE
    watery, fatty = fat < 0.3 * total, fat > 0.7 * total
    in_both = np.minimum(_share(adipose, watery), _share(lean, fatty))
    overall = _share(adipose | lean, adipose & watery | lean & fatty)
    return np.where(overall > 0.5, overall, in_both)  # a thin leg has too little fat to judge


def _share(tissue: Mask, wrong: Mask) -> NDArray[np.float64]:
    judged = np.maximum(tissue.sum(axis=(1, 2)), _ENOUGH_PIXELS)
    return np.asarray((tissue & wrong).sum(axis=(1, 2)) / judged)
