"""Teaching the network: from fully sampled slices, or by SSDU (Yaman et al., 2020) without any."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from qcnode.domain.errors import ModelError
from qcnode.recon.examples import Example, random_mask
from qcnode.recon.network import Unrolled
from qcnode.training.loop import DEVICE, Run, fit, half_precision

_STRIP = 40
_HELD_BACK = 0.4


def learn(
    network: Unrolled,
    examples: Sequence[Example],
    run: Run,
    *,
    supervised: bool,
    rate: float = 2e-3,
) -> Unrolled:
    """A fully sampled slice is undersampled anew for each step."""
    if supervised and not all(one.mask.all() for one in examples):
        raise ModelError("supervised training needs fully sampled k-space: use --self-supervised")
    network.to(DEVICE).regulariser.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    groups = [
        {"params": list(network.regulariser.parameters()), "lr": rate},
        {"params": [network.log_weights], "lr": 10 * rate},
    ]

    def step(rng: np.random.Generator, _progress: float) -> dict[str, Tensor]:
        example = examples[int(rng.integers(len(examples)))]
        given = example.mask
        if given.all():
            spare = max(0, given.shape[1] - _STRIP)
            example = example.strip(int(rng.triangular(0, spare / 2, spare + 1)), _STRIP)
            given = random_mask(example.mask.shape, rng)
        scored = example.mask
        if not supervised:
            scored = given & _held_back(given.shape)
            given = given & ~scored
        kspace, given, scored, maps = (
            one.to(DEVICE) for one in (example.kspace, given, scored, example.maps)
        )
        with half_precision():
            error = (network(kspace, given, maps) - kspace) * scored
        size, wrong = (kspace * scored).abs() + 1e-4, error.abs()
        return {"loss": wrong.norm() / size.norm() + wrong.sum() / size.sum()}

    data = [supervised, network.dropout, len(examples), examples[0].kspace.numpy()]
    fit("recon", network, torch.optim.AdamW(groups, weight_decay=0), step, run, data=data)
    return network


def _held_back(shape: torch.Size) -> Tensor:
    """Points at random, but never the very centre, without which the rest cannot be solved for."""
    held = torch.rand(shape) < _HELD_BACK
    row, column = shape[0] // 2, shape[1] // 2
    held[row - 2 : row + 2, column - 2 : column + 2] = False
    return held
