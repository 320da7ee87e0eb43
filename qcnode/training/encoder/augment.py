"""Random changes that another scanner or operator could make, and that keep a slice's contrast."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F


def augment(slices: Tensor) -> Tensor:
    """Vary a batch [n, 1, size, size] of values in 0..1."""
    varied = _resolution(_view(_erase_corners(slices)))
    size = varied.shape[-1]
    bias_field = F.interpolate(torch.randn(len(varied), 1, 3, 3), size, mode="bicubic")
    varied = varied * (bias_field * _uniform(varied, 0, 0.25)).exp()
    varied = varied.clamp_min(0) ** _uniform(varied, -0.35, 0.35).exp()
    noise = torch.randn(2, *varied.shape) * _uniform(varied, 0, 0.05) * _chance(varied, 0.4)
    varied = torch.hypot(varied + noise[0], noise[1])  # Rician, as in any magnitude image
    top = varied.flatten(1)[:, ::7].quantile(0.995, dim=1).view(-1, 1, 1, 1).clamp_min(0.05)
    return (varied / (top * _uniform(varied, 0.85, 1.1))).clamp(0, 1)


def _uniform(like: Tensor, low: float, high: float) -> Tensor:
    return torch.empty(len(like), 1, 1, 1).uniform_(low, high)


def _chance(like: Tensor, probability: float) -> Tensor:
    return _uniform(like, 0, 1) < probability


def _erase_corners(slices: Tensor) -> Tensor:
    """Teaching images can carry the name of their sequence there."""
    from_centre = torch.linspace(-1, 1, slices.shape[-1]).abs()
    corner = (from_centre[:, None] > _uniform(slices, 0.65, 0.85)) & (from_centre > 0.45)
    return slices * ~(corner & _chance(slices, 0.4))


def _view(slices: Tensor) -> Tensor:
    """Field of view, position, tilt, flips and quarter turns."""
    turns = torch.randint(4, (len(slices), 1, 1, 1)) * _chance(slices, 0.4)
    angle = turns * math.pi / 2 + _uniform(slices, -0.25, 0.25) * _chance(slices, 0.6)
    height = torch.where(
        _chance(slices, 0.25), _uniform(slices, 0.6, 0.9), _uniform(slices, 0.88, 1.1)
    )
    width = height * _uniform(slices, 0.88, 1.12) * torch.where(_chance(slices, 0.5), -1, 1)
    slack = (1 - height).clamp_min(0.06)
    across, down = (slack * _uniform(slices, -0.8, 0.8) for _ in range(2))
    cos, sin = angle.cos(), angle.sin()
    affine = torch.cat([width * cos, -height * sin, across, width * sin, height * cos, down], dim=1)
    grid = F.affine_grid(affine.view(-1, 2, 3), list(slices.shape), align_corners=False)
    return F.grid_sample(slices, grid, mode="bicubic", align_corners=False)


def _resolution(slices: Tensor) -> Tensor:
    size = slices.shape[-1]
    for index in _chance(slices, 0.25).flatten().nonzero():
        matrix = int(torch.randint(size // 3, size, ()))
        coarse = F.interpolate(slices[index], matrix, mode="bilinear", antialias=True)
        slices[index] = F.interpolate(coarse, size, mode="bicubic")
    return slices
