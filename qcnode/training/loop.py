"""The training loop that every model shares: schedule, seed, progress and resumption."""

import logging
import math
import time
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from qcnode.domain.errors import ModelError

log = logging.getLogger(__name__)

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
_CHECKPOINT_EVERY_S = 60

Step = Callable[[np.random.Generator, float], dict[str, Tensor]]
"""Given a random source and the share of the run that is done, gives `loss` and other figures."""


@dataclass(frozen=True, kw_only=True)
class Run:
    folder: Path
    steps: int
    seed: int = 0


def half_precision() -> torch.autocast:
    return torch.autocast(DEVICE.type, torch.bfloat16)


def fit(
    name: str,
    model: nn.Module,
    optimizer: torch.optim.Optimizer,
    step: Step,
    run: Run,
    *,
    data: Iterable[object] = (),
) -> None:
    """Train with warm-up and cosine decay, going on from the run's checkpoint if there is one.

    `data` is arrays and plain values that tell this run's data from another's.
    """
    identity = [run.steps, run.seed, _checksum(data)]
    run.folder.mkdir(parents=True, exist_ok=True)
    checkpoint = run.folder / f"{name}.checkpoint"
    peak_rates = [group["lr"] for group in optimizer.param_groups]
    done = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location=DEVICE, weights_only=True)
        if saved["identity"] != identity:
            raise ModelError(
                f"{checkpoint} is from a run with other data, steps or seed: "
                "delete it, or name another folder with --work"
            )
        model.load_state_dict(saved["model"])
        optimizer.load_state_dict(saved["optimizer"])
        done = saved["done"]

    model.train()
    saved_at = time.monotonic()
    history: list[dict[str, float]] = []
    for number in range(done + 1, run.steps + 1):
        # Each step has its own seed, so a resumed run ends where an unbroken one would.
        rng = np.random.default_rng([run.seed, number])
        torch.manual_seed(int(rng.integers(2**62)))
        progress = (number - 0.5) / run.steps
        for group, peak in zip(optimizer.param_groups, peak_rates, strict=True):
            group["lr"] = peak * min(progress / 0.05, 1) * (1 + math.cos(math.pi * progress)) / 2

        figures = step(rng, progress)
        optimizer.zero_grad()
        torch.autograd.backward(figures["loss"])
        nn.utils.clip_grad_norm_(model.parameters(), 3.0)
        optimizer.step()
        history.append({key: value.item() for key, value in figures.items()})

        if number == run.steps or time.monotonic() - saved_at > _CHECKPOINT_EVERY_S:
            state = {"model": model.state_dict(), "optimizer": optimizer.state_dict()}
            torch.save(
                state | {"done": number, "identity": identity}, checkpoint.with_suffix(".part")
            )
            checkpoint.with_suffix(".part").replace(checkpoint)
            means = (f"{key} {np.mean([row[key] for row in history]):.3f}" for key in figures)
            log.info("%s: step %d of %d, %s", name, number, run.steps, ", ".join(means))
            saved_at, history = time.monotonic(), []
    model.eval()


def _checksum(data: Iterable[object]) -> int:
    checksum = 0
    for part in data:
        checksum = zlib.crc32(
            part.tobytes() if isinstance(part, np.ndarray) else repr(part).encode(), checksum
        )
    return checksum
