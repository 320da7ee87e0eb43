"""Fine-tuning the encoder together with a linear head for each question."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from qcnode.training.encoder.augment import augment
from qcnode.training.encoder.backbone import Backbone
from qcnode.training.encoder.slices import CLASSES, Slice, as_batch, balanced_odds
from qcnode.training.loop import DEVICE, Run, fit, half_precision

_WEIGHTS = {"anatomy": 1.0, "contrast": 1.2, "plane": 0.2}
_REAL, _SIMULATED = 28, 4
_UNLABELLED = -100


class Classifier(nn.Module):
    def __init__(self, encoder: Backbone) -> None:
        super().__init__()
        self.encoder = encoder
        sizes = {head: len(CLASSES[head]) for head in _WEIGHTS} | {"foreign": 1}
        self.heads = nn.ModuleDict(
            {head: nn.Linear(encoder.embedding, size) for head, size in sizes.items()}
        )
        for parameter in self.heads.parameters():
            nn.init.zeros_(parameter)  # so that no random gradient reaches the pretrained weights


def fine_tune(
    encoder: Backbone,
    real: Sequence[Slice],
    simulated: Sequence[Slice],
    run: Run,
    *,
    probes: Mapping[str, nn.Linear] | None = None,
) -> Classifier:
    """`probes` are heads to start from, which a short run has no time to learn."""
    classifier = Classifier(encoder)
    for head, probe in (probes or {}).items():
        classifier.heads[head].load_state_dict(probe.state_dict())
    classifier.to(DEVICE)
    heads = {"params": list(classifier.heads.parameters()), "lr": 5e-4}
    optimizer = torch.optim.AdamW(
        [*encoder.parameter_groups(9e-5, frozen_blocks=2), heads], weight_decay=0.05, fused=True
    )
    sources = [
        (slices, count, balanced_odds(slices))
        for slices, count in ((real, _REAL), (simulated, _SIMULATED))
        if slices
    ]

    def step(rng: np.random.Generator, progress: float) -> dict[str, Tensor]:
        batch = [
            slices[i]
            for slices, count, odds in sources
            for i in rng.choice(len(slices), count, p=odds)
        ]
        images = augment(as_batch(batch)).to(DEVICE)
        with half_precision():
            # Most of the run sees part of the patches. Its end sees all, as service will.
            embeddings = encoder(images, 0.6 if progress < 0.85 else 1.0)
        logits = {head: layer(embeddings.float()) for head, layer in classifier.heads.items()}
        losses = {head: _labelled_loss(logits[head], batch, head) for head in _WEIGHTS}
        foreign = torch.tensor([[float(one.foreign)] for one in batch], device=DEVICE)
        total = F.binary_cross_entropy_with_logits(logits["foreign"], foreign)
        return {"loss": total + sum(_WEIGHTS[head] * losses[head] for head in _WEIGHTS), **losses}

    start = [list(encoder.parameters())[-1].detach().cpu().numpy()]
    content = [part for one in (*real, *simulated) for part in (one.image, one.labels)]
    fit("classifier", classifier, optimizer, step, run, data=start + content)
    return classifier.cpu()


def _labelled_loss(logits: Tensor, batch: Sequence[Slice], head: str) -> Tensor:
    labels = [one.labels[head] for one in batch]
    wanted = [CLASSES[head].index(one) if one else _UNLABELLED for one in labels]
    targets = torch.tensor(wanted, device=DEVICE)
    return F.cross_entropy(logits, targets, label_smoothing=0.05, reduction="sum") / len(batch)
