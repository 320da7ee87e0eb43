"""The paper's experiment: what is each start worth, to a linear probe and to fine-tuning?"""

import copy
import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from qcnode.domain.grouping import grouped
from qcnode.training.encoder import byol, resnet, vit
from qcnode.training.encoder.backbone import Backbone
from qcnode.training.encoder.classifier import fine_tune
from qcnode.training.encoder.probe import embeddings_of, fit_probe
from qcnode.training.encoder.slices import CLASSES, Slice
from qcnode.training.loop import Run

log = logging.getLogger(__name__)

FEW_SERIES = 165  # as in the paper
_HEADS = ("anatomy", "contrast")


@dataclass(frozen=True)
class Start:
    name: str
    accuracies: dict[str, dict[str, str]]
    """By way of training, and then by head."""
    embeddings: Tensor
    """Of the test slices, before any label was seen."""


def compare_starts(
    train: Sequence[Slice], test: Sequence[Slice], encoder: Path, run: Run, *, byol_steps: int
) -> Iterator[Start]:
    """Every start gets the same labels and the same number of steps."""
    torch.manual_seed(run.seed)
    untrained, continued = resnet.ResNet(), resnet.imagenet_resnet()
    byol.pretrain(continued, train, replace(run, folder=run.folder / "resnet", steps=byol_steps))
    starts: dict[str, Backbone] = {
        "ResNet18, random": untrained,
        "ResNet18, ImageNet": resnet.imagenet_resnet(),
        "ResNet18, ImageNet + BYOL": continued,
        "ViT-S, DINOv2": vit.public_encoder(),
        "ViT-S, DINOv2 + BYOL": vit.load_encoder(encoder),
    }
    chosen = {"all": list(range(len(train))), "few": _few(train, np.random.default_rng(run.seed))}
    for number, (name, start) in enumerate(starts.items()):
        seen, unseen = embeddings_of(start, train), embeddings_of(start, test)
        accuracies = {}
        for labels, indices in chosen.items():
            slices = [train[index] for index in indices]
            probes = {head: fit_probe(seen[indices], slices, head) for head in _HEADS}
            accuracies[f"linear probe, {labels} labels"] = _score(probes, unseen, test)
            steps = run.steps if labels == "all" else max(1, run.steps // 2)
            own = replace(run, folder=run.folder / f"{number}-{labels}", steps=steps)
            tuned = fine_tune(copy.deepcopy(start), slices, [], own, probes=probes)
            heads = dict(tuned.heads.items())
            accuracies[f"fine-tuned, {labels} labels"] = _score(
                heads, embeddings_of(tuned.encoder, test), test
            )
        log.info("%s: %s", name, accuracies)
        yield Start(name, accuracies, unseen)


def _few(slices: Sequence[Slice], rng: np.random.Generator) -> list[int]:
    """Whole series, taken from each pair of anatomy and contrast in turn."""
    labelled = [
        index for index, one in enumerate(slices) if all(one.labels[head] for head in _HEADS)
    ]
    series = grouped(rng.permutation(labelled).tolist(), lambda index: slices[index].series)
    kinds = grouped(
        series, lambda indices: tuple(slices[indices[0]].labels[head] for head in _HEADS)
    )
    in_turn = sorted((turn, indices) for kind in kinds for turn, indices in enumerate(kind))
    return [index for _, indices in in_turn[:FEW_SERIES] for index in indices]


@torch.no_grad()
def _score(
    heads: Mapping[str, nn.Module], embeddings: Tensor, slices: Sequence[Slice]
) -> dict[str, str]:
    series = grouped(range(len(slices)), lambda index: slices[index].series)
    scores = {}
    for head in _HEADS:
        right = [
            CLASSES[head][heads[head](embeddings[indices].mean(dim=0)).argmax()] == label
            for indices in series
            if (label := slices[indices[0]].labels[head])
        ]
        scores[head] = f"{np.mean(right):.1%} of {len(right)}"
    return scores
