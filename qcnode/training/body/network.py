"""One member of the ensemble: a small U-net with a head for the slab as a whole."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from qcnode.analyses.body.slabs import Compartment, Landmark
from qcnode.training.unet import convolution

_WIDTHS = (32, 48, 64, 96, 128)


class Member(nn.Module):
    """Gives each pixel's compartment logits, and for each slab the log variance of every
    compartment's area and the mean and log variance of its distance from every landmark."""

    def __init__(self) -> None:
        super().__init__()
        first = _WIDTHS[0]
        # Nearly all work is done at half resolution, which is four times as fast.
        self.stem = nn.Sequential(
            convolution(3, first, size=4, stride=2), convolution(first, first)
        )
        self.down = nn.ModuleList(
            nn.Sequential(convolution(fine, coarse, stride=2), convolution(coarse, coarse))
            for fine, coarse in pairwise(_WIDTHS)
        )
        self.narrow = nn.ModuleList(
            nn.Conv2d(coarse, fine, 1) for fine, coarse in pairwise(_WIDTHS)
        )
        self.up = nn.ModuleList(convolution(fine, fine) for fine in _WIDTHS[:-1])
        self.pixels = nn.ConvTranspose2d(first, len(Compartment), 2, 2)
        self.detail = nn.Conv2d(3, len(Compartment), 1)
        self.slab = nn.Sequential(
            nn.Linear(2 * _WIDTHS[-1], 128),
            nn.ReLU(),
            nn.Linear(128, len(Compartment) + 2 * len(Landmark)),
        )

    def forward(self, slabs: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        levels = [self.stem(slabs)]
        for down in self.down:
            levels.append(down(levels[-1]))
        x = levels.pop()
        pooled = torch.cat([x.mean(dim=(2, 3)), x.amax(dim=(2, 3))], dim=1)
        for narrow, up in zip(self.narrow[::-1], self.up[::-1], strict=True):
            x = up(levels.pop() + F.interpolate(narrow(x), scale_factor=2.0))
        logits = self.pixels(x) + 4 * self.detail(slabs)
        with torch.autocast(slabs.device.type, enabled=False):
            whole = self.slab(pooled.float())
        area, distance, spread = whole.split([len(Compartment), len(Landmark), len(Landmark)], 1)
        # The floors, a pixel of area and 2 mm of distance, keep the likelihood bounded.
        return logits, 3 * F.softplus(area + 4.5), distance, 2 * F.softplus(spread + 3) - 8


class Deployed(nn.Module):
    """A member as the node runs it: shares and variances in place of their logarithms."""

    def __init__(self, member: Member) -> None:
        super().__init__()
        self.member = member

    def forward(self, slabs: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        logits, area_log_variance, distance, distance_log_variance = self.member(slabs)
        odds = (
            logits - logits.amax(dim=1, keepdim=True)
        ).exp()  # ONNX's Softmax is slow on this axis
        return (
            odds / odds.sum(dim=1, keepdim=True),
            area_log_variance.exp(),
            distance,
            distance_log_variance.exp(),
        )
