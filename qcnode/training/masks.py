"""Teaching a U-net masks, from slices that are varied anew for each step."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from qcnode.training.loop import DEVICE, Run, fit, half_precision
from qcnode.training.unet import UNet, mask_loss

Batches = Callable[[np.random.Generator], tuple[Tensor, Tensor]]
"""Gives inputs and their masks."""


def learn_masks(name: str, network: UNet, batches: Batches, run: Run) -> UNet:
    network.to(DEVICE, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimizer = torch.optim.AdamW(network.parameters(), 5e-3, weight_decay=0.03, fused=True)

    def step(rng: np.random.Generator, _progress: float) -> dict[str, Tensor]:
        images, masks = (part.to(DEVICE) for part in batches(rng))
        with half_precision():
            logits = network(images.contiguous(memory_format=torch.channels_last))
        return {"loss": mask_loss(logits.float(), masks)}

    fit(name, network, optimizer, step, run, data=[batches(np.random.default_rng(0))[1].shape])
    return network.cpu()


def uniform(like: Tensor, low: float, high: float) -> Tensor:
    """One number for each slice."""
    return torch.empty(len(like), 1, 1, 1).uniform_(low, high)


def field(like: Tensor, channels: int, cells: int) -> Tensor:
    noise = torch.randn(len(like), channels, cells, cells)
    return F.interpolate(noise, like.shape[2:], mode="bilinear", align_corners=True)


def warped(slices: Tensor, size: tuple[int, int], *, shift: float, bend: float = 0.03) -> Tensor:
    """The middle of each slice, mirrored, turned, stretched, moved and bent at random."""
    count, height, width = len(slices), *slices.shape[2:]
    affine = torch.eye(2, 3) + torch.randn(count, 2, 3) * torch.tensor([0.08, 0.08, shift])
    affine[:, :, 0] *= torch.randint(2, (count, 1)) * 2 - 1
    grid = F.affine_grid(affine, [count, 1, *size], align_corners=False)
    grid += bend * field(grid.permute(0, 3, 1, 2), 2, 5).permute(0, 2, 3, 1)
    grid *= torch.tensor([size[1] / width, size[0] / height])
    return F.grid_sample(slices, grid, align_corners=False)


def recontrasted(images: Tensor) -> Tensor:
    images = images * (field(images, 1, 4) * uniform(images, 0, 0.2)).exp()
    images = (images * uniform(images, 0.7, 1.2)) ** uniform(images, -0.4, 0.4).exp()
    soft = F.avg_pool2d(images, 3, 1, 1)
    images = images + (soft - images) * uniform(images, -0.7, 1)
    noise = torch.randn(images.shape) * uniform(images, -0.04, 0.05).clamp_min(0)
    return (images + noise * (images > 0)).clamp(0, 1.5)
