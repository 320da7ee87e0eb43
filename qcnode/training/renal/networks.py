"""The three U-nets, and the batches that each learns from."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage
from torch import Tensor
from torch.nn import functional as F

from qcnode.analyses.renal import views
from qcnode.domain.grid import CORONAL
from qcnode.training import masks
from qcnode.training.loop import Run
from qcnode.training.renal.cases import Case
from qcnode.training.unet import UNet

_BATCH, _REAL = 16, 3
_ROOMY = (80, 64)
_SMALLEST_KIDNEY_PX = 30

Slices = list[NDArray[np.float16]]
"""Each is its inputs and then its mask."""


@dataclass(frozen=True, kw_only=True)
class Stage:
    inputs: int
    widths: tuple[int, ...]
    size: tuple[int, int]
    members: int
    effort: float
    """Its share of the steps."""


STAGES = {
    "locator": Stage(inputs=1, widths=(16, 32, 48, 64), size=views.OVERVIEW, members=1, effort=0.6),
    "kidney": Stage(
        inputs=1, widths=(16, 32, 48, 64, 96), size=views.CLOSE_UP, members=2, effort=1
    ),
    "cortex": Stage(inputs=2, widths=(16, 32, 48), size=views.CLOSE_UP, members=2, effort=0.35),
}


@dataclass
class Lessons:
    by_stage: dict[str, Slices] = field(default_factory=lambda: {name: [] for name in STAGES})

    @classmethod
    def of(cls, cases: Iterable[Case]) -> "Lessons":
        lessons = cls()
        for case in cases:
            lessons._add(case)
        return lessons

    def _add(self, case: Case) -> None:
        coronal = case.m0.grid.turned(CORONAL)
        grid = views.overview_grid(coronal)
        m0, kidneys = views.seen(case.m0, grid), views.seen(case.kidneys, grid)
        self._keep("locator", views.brightness(m0), kidneys)
        parts, count = ndimage.label(views.seen(case.kidneys, coronal) > 0.5)
        for part in range(1, count + 1):
            if len(voxels := np.argwhere(parts == part)) < _SMALLEST_KIDNEY_PX:
                continue
            grid = views.close_up_grid(coronal, voxels.mean(axis=0), _ROOMY)
            kidney = views.seen(case.kidneys, grid)
            self._keep("kidney", views.brightness(views.seen(case.m0, grid)), kidney)
            if case.t1_ms and case.cortex:
                inputs = views.cortex_input(views.seen(case.t1_ms, grid), kidney)
                self._keep("cortex", *inputs.swapaxes(0, 1), views.seen(case.cortex, grid))

    def _keep(self, stage: str, *channels: NDArray[np.float32]) -> None:
        self.by_stage[stage] += list(np.stack(channels, axis=1).astype(np.float16))


def train_stage(name: str, member: int, simulated: Lessons, real: Lessons, run: Run) -> UNet:
    stage, own = STAGES[name], real.by_stage[name]
    # A site's many slices may fill half of a batch. A few would only be learnt by heart.
    from_real = min(_BATCH // 2, _REAL + len(own) // 200) if own else 0
    sources = ((simulated.by_stage[name], _BATCH - from_real), (own, from_real))

    def batches(rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        drawn = [one[rng.integers(len(one))] for one, count in sources for _ in range(count)]
        return _varied(name, torch.from_numpy(np.stack(drawn)).float())

    run = replace(run, steps=max(1, round(run.steps * stage.effort)), seed=run.seed * 100 + member)
    torch.manual_seed(run.seed)
    return masks.learn_masks(f"{name}{member}", UNet(stage.inputs, stage.widths), batches, run)


def _varied(name: str, slices: Tensor) -> tuple[Tensor, Tensor]:
    locating = name == "locator"
    slices = masks.warped(slices, (56, 72) if locating else views.CLOSE_UP, shift=0.1)
    inputs, mask = slices[:, :-1], slices[:, -1:]
    if name != "cortex":
        return masks.recontrasted(inputs), mask
    # In service the kidney comes from another image, through a network that errs.
    t1, kidney = inputs[:, :1], F.avg_pool2d(inputs[:, 1:], 3, 1, 1)
    kidney = torch.sigmoid(9 * (kidney - 0.5) + 5 * kidney.sqrt() * 0.25 * masks.field(t1, 1, 9))
    return torch.cat([t1 + masks.uniform(t1, -0.15, 0.15), kidney], dim=1), mask
