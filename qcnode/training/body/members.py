"""Training the members of the ensemble, each from its own seed."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from qcnode.training.body.examples import Example, varied_batch
from qcnode.training.body.network import Member
from qcnode.training.loop import DEVICE, Run, fit, half_precision
from qcnode.training.losses import gaussian_nll

_BATCH = 16


def train_member(number: int, examples: list[Example], run: Run) -> Member:
    run = replace(run, seed=run.seed * 1000 + number)
    torch.manual_seed(run.seed)
    member = Member().to(DEVICE, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimizer = torch.optim.AdamW(member.parameters(), 4e-3, weight_decay=0.03, fused=True)

    def step(rng: np.random.Generator, _progress: float) -> dict[str, Tensor]:
        batch = varied_batch(
            [examples[index] for index in rng.integers(len(examples), size=_BATCH)]
        )
        images, shares, distances = (part.to(DEVICE) for part in batch)
        with half_precision():
            logits, area_log_variance, distance, distance_log_variance = member(
                images.contiguous(memory_format=torch.channels_last)
            )
        log_shares = logits.float().contiguous().log_softmax(dim=1)
        pixels = -(shares * log_shares).sum(dim=1).mean()
        areas = gaussian_nll(
            log_shares.exp().sum(dim=(2, 3)), area_log_variance, shares.sum(dim=(2, 3))
        )
        position = gaussian_nll(distance, distance_log_variance, distances)
        # The likelihood alone gives up on the hard slabs, which are those near a landmark.
        offset = (distance - distances.nan_to_num()).abs()[~distances.isnan()].mean()
        # Pixels lead: the slab terms are summed over far fewer numbers, so they are noisier.
        loss = pixels + 0.004 * areas + 0.006 * position + 0.25 * offset
        return {"loss": loss, "pixels": pixels, "areas": areas, "offset": offset}

    fit(f"member{number}", member, optimizer, step, run, data=[one.distances for one in examples])
    return member.cpu()  # type: ignore[no-any-return]
