"""Linear heads on an encoder that stays as it is."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from qcnode.training.encoder.backbone import Backbone
from qcnode.training.encoder.slices import CLASSES, Slice, as_batch, balanced_odds
from qcnode.training.loop import DEVICE, half_precision

_DECAY = 3e-3


@torch.no_grad()
def embeddings_of(encoder: Backbone, slices: Sequence[Slice]) -> Tensor:
    encoder.to(DEVICE).eval()
    with half_precision():
        batches = [
            encoder(as_batch(slices[i : i + 32]).to(DEVICE)) for i in range(0, len(slices), 32)
        ]
    return torch.cat(batches).float().cpu()


def fit_probe(embeddings: Tensor, slices: Sequence[Slice], head: str) -> nn.Linear:
    """Logistic regression on the slices that have a label for `head`."""
    known = [index for index, one in enumerate(slices) if one.labels[head]]
    targets = torch.tensor([CLASSES[head].index(slices[index].labels[head]) for index in known])
    weights = torch.from_numpy(balanced_odds([slices[index] for index in known]).astype(np.float32))
    mean, sd = embeddings.mean(dim=0), embeddings.std(dim=0) + 1e-3
    standard = (embeddings[known] - mean) / sd

    probe = nn.Linear(embeddings.shape[1], len(CLASSES[head]))
    for parameter in probe.parameters():
        nn.init.zeros_(parameter)
    optimizer = torch.optim.LBFGS(probe.parameters(), max_iter=150, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        misfit = F.cross_entropy(probe(standard), targets, reduction="none") @ weights
        total = misfit + _DECAY * probe.weight.square().sum()
        torch.autograd.backward(total)
        return total

    optimizer.step(loss)  # type: ignore[no-untyped-call]
    probe.requires_grad_(False)
    probe.weight.div_(sd)
    probe.bias.sub_(probe.weight @ mean)
    return probe
