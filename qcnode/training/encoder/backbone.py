"""What BYOL and the classifier need of a network, and how one for colour takes grey slices."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn

IMAGENET_MEAN = torch.tensor([0.485, 0.456, 0.406]).view(1, 3, 1, 1)
IMAGENET_SD = torch.tensor([0.229, 0.224, 0.225]).view(1, 3, 1, 1)


class Backbone(nn.Module, ABC):
    embedding: int

    @abstractmethod
    def forward(self, slices: Tensor, keep: float = 1.0) -> Tensor:
        """`keep` is the share of a slice that a network may limit itself to, to train faster."""

    @abstractmethod
    def parameter_groups(self, rate: float, *, frozen_blocks: int) -> list[dict[str, object]]:
        """For an optimiser. `rate` is the peak learning rate that would suit a transformer."""
