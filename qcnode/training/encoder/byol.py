"""Bootstrap Your Own Latent (Grill et al., 2020): pretraining on slices without their labels."""

import copy
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn import functional as F

from qcnode.domain.errors import ModelError
from qcnode.training.encoder.augment import augment
from qcnode.training.encoder.backbone import Backbone
from qcnode.training.encoder.slices import Slice, as_batch, balanced_odds
from qcnode.training.loop import DEVICE, Run, fit, half_precision

_PROJECTION = 256
_BATCH = 32
_PATCHES_KEPT = 0.55
_FIRST_MOMENTUM = 0.98
_COLLAPSED_BELOW = 0.1


def _mlp(inputs: int) -> nn.Module:
    return nn.Sequential(
        nn.Linear(inputs, 1024), nn.BatchNorm1d(1024), nn.ReLU(), nn.Linear(1024, _PROJECTION)
    )


class Projected(nn.Module):
    def __init__(self, encoder: Backbone) -> None:
        super().__init__()
        self.encoder = encoder
        self.projector = _mlp(encoder.embedding)

    def forward(self, views: Tensor) -> Tensor:
        with half_precision():
            embeddings = self.encoder(views, _PATCHES_KEPT)
        projections: Tensor = self.projector(embeddings.float())
        return projections


class Byol(nn.Module):
    """The online network predicts, from one view of a slice, what the target makes of another."""

    def __init__(self, encoder: Backbone) -> None:
        super().__init__()
        self.online = Projected(encoder)
        self.predictor = _mlp(_PROJECTION)
        self.target = copy.deepcopy(self.online).requires_grad_(False)

    def forward(self, first: Tensor, second: Tensor) -> dict[str, Tensor]:
        predicted = self.predictor(self.online(torch.cat([first, second])))
        wanted = self.target(torch.cat([second, first]))
        loss = 2 - 2 * F.cosine_similarity(predicted, wanted).mean()
        return {"loss": loss, "spread": spread(wanted)}

    @torch.no_grad()
    def follow(self, momentum: float) -> None:
        """Move the target a little towards the online network."""
        for target, online in zip(self.target.parameters(), self.online.parameters(), strict=True):
            target.lerp_(online, 1 - momentum)


def spread(projections: Tensor) -> Tensor:
    """About 1 for projections that fill the sphere, and 0 when they have collapsed to a point."""
    return F.normalize(projections).std(dim=0).mean() * math.sqrt(projections.shape[1])


def pretrain(encoder: Backbone, slices: Sequence[Slice], run: Run) -> Path:
    """Continue `encoder` by BYOL on the MR slices, and return the file of its new weights."""
    slices = [one for one in slices if not one.foreign]
    odds = balanced_odds(slices)
    torch.manual_seed(run.seed)
    byol = Byol(encoder).to(DEVICE)
    heads = [*byol.online.projector.parameters(), *byol.predictor.parameters()]
    optimizer = torch.optim.AdamW(
        [*encoder.parameter_groups(2e-5, frozen_blocks=4), {"params": heads, "lr": 1e-3}],
        fused=True,
    )

    def step(rng: np.random.Generator, progress: float) -> dict[str, Tensor]:
        byol.follow(1 - (1 - _FIRST_MOMENTUM) * (1 + math.cos(math.pi * progress)) / 2)
        batch = as_batch([slices[index] for index in rng.choice(len(slices), _BATCH, p=odds)])
        figures: dict[str, Tensor] = byol(augment(batch).to(DEVICE), augment(batch).to(DEVICE))
        if figures["spread"] < _COLLAPSED_BELOW:
            raise ModelError("BYOL has collapsed: every slice gets the same embedding")
        return figures

    fit("byol", byol, optimizer, step, run, data=[one.image for one in slices])
    weights = run.folder / "encoder.safetensors"
    save_file({key: value.contiguous() for key, value in encoder.state_dict().items()}, weights)
    return weights
