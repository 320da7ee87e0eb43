"""Five ways to get a segmenter's uncertainty, compared on brain-tumour slices by QU-BraTS."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from qcnode.domain.errors import ModelError
from qcnode.spreadsheets import read_table
from qcnode.training import masks
from qcnode.training.loop import Run
from qcnode.training.unet import UNet
from qcnode.uncertainty import qubrats
from qcnode.uncertainty.plots import plot_curves

_SIZE = (64, 64)
_WIDTHS = (16, 32, 48, 64, 96)
_BATCH, _DROPOUT, _SAMPLES = 16, 0.25, 12


@dataclass(frozen=True, kw_only=True)
class Method:
    ensemble: bool = True
    dropout: bool = False
    resampled: bool = False
    """Each network learns from its own draw of the cases, with replacement."""


METHODS = {
    "MC dropout": Method(ensemble=False, dropout=True),
    "Deep ensemble": Method(),
    "Dropout ensemble": Method(dropout=True),
    "Bootstrap": Method(resampled=True),
    "Bootstrap ensemble": Method(resampled=True, dropout=True),
}


@dataclass(frozen=True)
class Case:
    slices: Tensor
    """As [slice, 2, row, column]: the image and its mask, at the network's size."""
    tumour: NDArray[np.bool_]
    head: NDArray[np.bool_]


def compare_methods(index: Path, run: Run, out: Path, *, members: int) -> dict[str, object]:
    cases = _read_cases(index)
    families: dict[Method, list[UNet]] = {}
    curves = {}
    for name, method in METHODS.items():
        family = replace(method, ensemble=True)
        if family not in families:
            families[family] = [_train(family, one, cases["train"], run) for one in range(members)]
        networks = families[family][: members if method.ensemble else 1]
        curves[name] = qubrats.mean_curves([_score(networks, method, one) for one in cases["test"]])
    plot_curves(curves, out / "methods.png")
    return {name: one.figures for name, one in curves.items()}


def _read_cases(index: Path) -> dict[str, list[Case]]:
    """By split. Files with several channels are left out."""
    cases = defaultdict(list)
    for row in read_table(index, {"file", "split"}):
        with np.load(row.path("file")) as stored:
            image, tumour, head = stored["image"], stored["mask"] > 0, stored["foreground"] > 0
        if len(image) == 1:
            pair = np.stack([image[0] / max(np.percentile(image, 99.5), 1), tumour], axis=1)
            slices = F.interpolate(torch.from_numpy(pair).float(), _SIZE, mode="area")
            cases[row["split"].lower()].append(Case(slices, tumour, head))
    if not (cases["train"] and cases["test"]):
        raise ModelError(f"{index} needs single-channel cases in the splits train and test")
    return cases


def _train(method: Method, member: int, cases: Sequence[Case], run: Run) -> UNet:
    run = replace(run, seed=run.seed * 100 + member)
    if method.resampled:
        cases = [
            cases[i] for i in np.random.default_rng(run.seed).integers(len(cases), size=len(cases))
        ]
    slices = torch.cat([case.slices for case in cases])

    def batches(rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        drawn = masks.warped(slices[rng.integers(len(slices), size=_BATCH)], _SIZE, shift=0.05)
        return masks.recontrasted(drawn[:, :1]), drawn[:, 1:]

    torch.manual_seed(run.seed)
    name = f"{'bootstrap-' * method.resampled}{'dropout-' * method.dropout}{member}"
    return masks.learn_masks(name, UNet(1, _WIDTHS, _DROPOUT * method.dropout), batches, run)


@torch.no_grad()
def _score(networks: Sequence[UNet], method: Method, case: Case) -> qubrats.Curves:
    torch.manual_seed(0)
    samples = []
    for network in networks:
        network.dropout.train()
        passes = max(1, _SAMPLES // len(networks)) if method.dropout else 1
        samples += [torch.sigmoid(network(case.slices[:, :1])) for _ in range(passes)]
    mean = F.interpolate(torch.stack(samples).mean(dim=0), case.tumour.shape[1:], mode="bilinear")
    probability = mean[:, 0].numpy()
    return qubrats.curves(case.tumour, probability > 0.5, qubrats.entropy(probability), case.head)
