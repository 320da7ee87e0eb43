"""Training the projection ensemble: a ResNet for each fold of a cross-validation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional as F

from qcnode.domain.errors import ModelError
from qcnode.domain.stack import Pixels
from qcnode.training.encoder.resnet import ResNet, imagenet_resnet
from qcnode.training.loop import DEVICE, Run, fit, half_precision
from qcnode.training.losses import gaussian_nll

_BATCH = 16
_SHIFT_PX = 6


@dataclass(frozen=True)
class Cohort:
    pictures: Pixels
    targets: Pixels
    """As [study, target]. NaN is a missing value."""
    people: Sequence[str]

    def folds(self, count: int, seed: int) -> NDArray[np.int64]:
        """Each study's. A person's studies share one."""
        names, person = np.unique(self.people, return_inverse=True)
        if len(names) < count:
            raise ModelError(f"{count} members need {count} people or more, not {len(names)}")
        return np.asarray(np.random.default_rng(seed).permutation(len(names))[person] % count)


class Regressor(nn.Module):
    """Gives each target's mean and variance, in the target's own unit."""

    centre: Tensor
    spread: Tensor

    def __init__(self, encoder: ResNet, targets: Pixels) -> None:
        super().__init__()
        self.encoder, self.head = encoder, nn.Linear(encoder.embedding, 2 * targets.shape[1])
        for parameter in self.head.parameters():
            nn.init.zeros_(parameter)
        self.register_buffer("centre", torch.from_numpy(np.nanmean(targets, axis=0)))
        self.register_buffer("spread", torch.from_numpy(np.nanstd(targets, axis=0)) + 1e-6)

    def standardised(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        features = self.encoder(pictures)
        with torch.autocast(pictures.device.type, enabled=False):
            mean, raw = self.head(features.float()).chunk(2, dim=1)
        return mean, F.softplus(raw + 7) - 7  # the floor keeps the likelihood bounded

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        mean, log_variance = self.standardised(pictures)
        return self.centre + self.spread * mean, self.spread**2 * log_variance.exp()

    @torch.no_grad()
    def predict(self, pictures: Pixels) -> Pixels:
        """As [2, study, target]."""
        batches = [torch.stack(self(one)) for one in torch.split(torch.from_numpy(pictures), 32)]
        return torch.cat(batches, dim=1).numpy()


def train_fold(
    cohort: Cohort,
    fold: int,
    folds: int,
    run: Run,
    *,
    least_squares: bool = False,
    start: Callable[[], ResNet] = imagenet_resnet,
) -> Regressor:
    own = np.flatnonzero(cohort.folds(folds, run.seed) != fold)
    run = replace(run, seed=run.seed * 100 + fold)
    torch.manual_seed(run.seed)
    network = Regressor(start(), cohort.targets).to(DEVICE)

    def step(rng: np.random.Generator, _progress: float) -> dict[str, Tensor]:
        drawn = rng.choice(own, _BATCH)
        shifts = rng.integers(-_SHIFT_PX, _SHIFT_PX + 1, (_BATCH, 2))
        moved = [
            np.roll(cohort.pictures[i], by, (1, 2)) for i, by in zip(drawn, shifts, strict=True)
        ]
        targets = (
            torch.from_numpy(cohort.targets[drawn]).to(DEVICE) - network.centre
        ) / network.spread
        with half_precision():
            mean, log_variance = network.standardised(torch.from_numpy(np.stack(moved)).to(DEVICE))
        # With a variance of 1 the likelihood is the squared error.
        return {"loss": gaussian_nll(mean, log_variance * (not least_squares), targets)}

    optimizer = torch.optim.AdamW(network.parameters(), 1e-3, weight_decay=0.02, fused=True)
    name = f"{'least-squares' if least_squares else 'member'}{fold}"
    fit(name, network, optimizer, step, run, data=[cohort.targets, folds])
    return network.cpu()
