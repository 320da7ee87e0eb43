"""Monte Carlo dropout: the mean of several passes is the image, and their variance the map."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy import ndimage

from qcnode.domain.stack import Pixels
from qcnode.recon import coils
from qcnode.recon.examples import Example
from qcnode.recon.network import Unrolled
from qcnode.training.loop import DEVICE

PASSES = 10


@dataclass(frozen=True)
class Reconstruction:
    image: Pixels
    variance: Pixels

    @property
    def doubt(self) -> Pixels:
        """The SD over a few neighbouring pixels, as a share of the bright tissue."""
        local = np.maximum(ndimage.uniform_filter(self.variance.astype(np.float64), 5), 0)
        return np.asarray(np.sqrt(local) / (np.percentile(self.image, 99.5) or 1), np.float32)


@torch.no_grad()
def reconstruct(network: Unrolled, example: Example, seed: int = 0) -> Reconstruction:
    """What was acquired is kept as it is: the network fills in only the rest."""
    torch.manual_seed(seed)
    network.to(DEVICE).train()
    kspace, mask, maps = (one.to(DEVICE) for one in (example.kspace, example.mask, example.maps))
    images = torch.stack(
        [
            coils.magnitude(coils.to_image(torch.where(mask, kspace, network(kspace, mask, maps))))
            for _ in range(PASSES)
        ]
    ).cpu()
    variance = ndimage.gaussian_filter(images.var(dim=0).numpy(), 1)  # of so few, it is noisy
    return Reconstruction(images.mean(dim=0).numpy() * example.scale, variance * example.scale**2)
