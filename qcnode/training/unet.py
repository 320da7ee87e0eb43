"""The U-net of the renal cascade and of the comparison of uncertainty methods."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F


def convolution(inputs: int, outputs: int, *, size: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, (size - 1) // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class UNet(nn.Module):
    """Gives each pixel a logit. Dropout, if it has any, removes whole channels on the way up."""

    def __init__(self, inputs: int, widths: Sequence[int], dropout: float = 0) -> None:
        super().__init__()
        self.stem = convolution(inputs, widths[0])
        steps = list(pairwise(widths))
        self.down = nn.ModuleList(
            nn.Sequential(convolution(fine, coarse, stride=2), convolution(coarse, coarse))
            for fine, coarse in steps
        )
        self.narrow = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in steps)
        self.up = nn.ModuleList(convolution(fine, fine) for fine, _ in steps)
        self.dropout = nn.Dropout2d(dropout)
        self.out = nn.Conv2d(widths[0], 1, 1)

    def forward(self, images: Tensor) -> Tensor:
        levels = [self.stem(images)]
        for down in self.down:
            levels.append(down(levels[-1]))
        x = levels.pop()
        for narrow, up in zip(self.narrow[::-1], self.up[::-1], strict=True):
            x = up(levels.pop() + F.interpolate(narrow(self.dropout(x)), scale_factor=2.0))
        logits: Tensor = self.out(x)
        return logits


def mask_loss(logits: Tensor, shares: Tensor) -> Tensor:
    """Cross-entropy, which keeps probabilities honest, and Dice, for how rare the mask is."""
    found = torch.sigmoid(logits)
    dice = (2 * (found * shares).sum() + 1) / (found.square().sum() + shares.square().sum() + 1)
    return 2 * F.binary_cross_entropy_with_logits(logits, shares) + 1 - dice
