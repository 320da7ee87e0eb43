"""Slabs with their true compartments and positions, and batches varied from them."""

import logging
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from qcnode.analyses.body import stations
from qcnode.analyses.body.slabs import (
    COLUMNS,
    LANDMARK_REACH_MM,
    ROWS,
    Compartment,
    join,
    network_input,
)
from qcnode.imaging.resample import average
from qcnode.simulation.body import Tissue
from qcnode.simulation.scanner import IN_OPPOSED, WATER_FAT
from qcnode.training.body.people import People, Study, drawn_study

log = logging.getLogger(__name__)

_TISSUES = {
    Compartment.SUBCUTANEOUS_FAT: (Tissue.SUBCUTANEOUS_FAT,),
    Compartment.VISCERAL_FAT: (Tissue.VISCERAL_FAT,),
    Compartment.OTHER_FAT: (Tissue.OTHER_FAT,),
    Compartment.LEAN: (Tissue.MUSCLE, Tissue.SOFT, Tissue.KIDNEY, Tissue.ORGAN),
    Compartment.LIVER: (Tissue.LIVER,),
    Compartment.BONE: (Tissue.BONE,),
    Compartment.ARM: (Tissue.ARM_FAT, Tissue.ARM_MUSCLE),
}


@dataclass(frozen=True)
class Example:
    image: NDArray[np.float16]
    shares: NDArray[np.uint8]
    """Of each compartment but the first, in 255ths."""
    distances: NDArray[np.float32]
    """Above each landmark, in units of the reach. NaN is not known."""


def simulate_examples(people: People, variations: int, rng: np.random.Generator) -> list[Example]:
    examples = []
    for done in range(variations):
        for person in people.torsos:
            channels = IN_OPPOSED if rng.random() < 0.12 else WATER_FAT
            examples += _examples(people.study(person, rng, channels=channels, breathing_mm=0))
        examples += _examples(drawn_study(rng, breathing_mm=0))
        log.info("simulated %d of %d variations of each person", done + 1, variations)
    return examples


def _examples(study: Study) -> list[Example]:
    body, slabs = study.body, join(stations.choose(stations.pair(study.stacks)))
    images = network_input(slabs.total, slabs.minor, slabs.fat).astype(np.float16)
    shares = np.stack(
        [average(body.mask(*one), body.axes, slabs.axes) for one in _TISSUES.values()], 1
    )
    shares = np.rint(255 * shares * slabs.in_view[:, None]).astype(np.uint8)
    knee_mm = -np.inf if body.knee_mm is None else body.knee_mm  # far below any torso
    landmarks = np.array([knee_mm, body.hip_mm, body.dome_mm], np.float32)
    distances = np.clip((slabs.axes[0].centres_mm[:, None] - landmarks) / LANDMARK_REACH_MM, -1, 1)
    return [
        Example(images[index], shares[index], distances[index].astype(np.float32))
        for index in np.flatnonzero(slabs.scanned > 0.95)
    ]


def varied_batch(examples: list[Example]) -> tuple[Tensor, Tensor, Tensor]:
    """Images, the shares of every compartment, and distances."""
    images = torch.from_numpy(np.stack([one.image for one in examples])).float()
    shares = torch.from_numpy(np.stack([one.shares for one in examples])).float() / 255

    def uniform(low: float, high: float) -> Tensor:
        return torch.empty(len(images), 1, 1, 1).uniform_(low, high)

    def field(channels: int, *size: int) -> Tensor:
        return F.interpolate(
            torch.randn(len(images), channels, *size), (ROWS, COLUMNS), mode="bilinear"
        )

    tissue = images[:, :1] > 0.3
    images[:, :1] *= (field(1, 4, 5) * uniform(0, 0.1)).exp()
    images[:, :1] **= uniform(0.75, 1.4)
    images[:, 1:2] = images[:, 1:2] * uniform(0.7, 1.15) + tissue * field(1, 12, 16) * uniform(
        0, 0.05
    )
    images[:, 2:] *= uniform(0.88, 1.08) * (uniform(0, 1) > 0.25)  # zero is the input without fat
    images += torch.randn(images.shape) * uniform(-0.04, 0.04).clamp_min(0)
    images *= (shares.sum(dim=1, keepdim=True) > 0) | (uniform(0, 1) > 0.25)  # a masked background

    # A third stays unwarped, because interpolation blurs what service sees sharp.
    affine = torch.eye(2, 3) + torch.randn(len(images), 2, 3) * torch.tensor([0.06, 0.05, 0.05])
    grid = F.affine_grid(affine, list(images.shape), align_corners=False)
    grid += 0.03 * field(2, 5, 6).permute(0, 2, 3, 1)
    both = torch.cat([images, shares], dim=1)
    warped = len(images) * 2 // 3
    both[:warped] = F.grid_sample(both[:warped], grid[:warped], align_corners=False)
    both *= torch.linspace(-1, 1, COLUMNS).abs() < uniform(0.55, 2.0)  # a narrow field of view
    both *= torch.linspace(-1, 1, ROWS).abs()[:, None] < uniform(0.62, 1.6)

    images, shares = both[:, :3], both[:, 3:]
    nothing = (1 - shares.sum(dim=1, keepdim=True)).clamp_min(0)
    distances = torch.from_numpy(np.stack([one.distances for one in examples]))
    return images, torch.cat([nothing, shares], dim=1), distances
