"""Slices of k-space made ready for the network: acquired ones, or simulated from pictures."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from qcnode.recon import coils

_SIZE = 128


@dataclass(frozen=True, kw_only=True)
class Example:
    kspace: Tensor
    """As [coil, ky, kx], scaled so that bright tissue is about 1."""
    mask: Tensor
    maps: Tensor
    scale: float = 1

    @classmethod
    def of(
        cls, kspace: Tensor, mask: Tensor, calibration: tuple[int, int] | None = None
    ) -> "Example":
        kspace = coils.compressed(kspace * mask)
        kspace = kspace / (peak := float(kspace.abs().max()) or 1)  # or its squares could underflow
        bright = float(np.percentile(coils.magnitude(coils.to_image(kspace)).numpy(), 99.5)) or 1
        maps = coils.sensitivities(kspace, calibration or coils.calibration_size(mask))
        return cls(kspace=kspace / bright, mask=mask, maps=maps, scale=peak * bright)

    def strip(self, first: int, width: int) -> "Example":
        """Some columns of a fully sampled slice. They are a whole problem, and a cheaper one."""
        columns = slice(first, first + width)
        kspace = coils.to_kspace(coils.to_image(self.kspace)[..., columns])
        maps = self.maps[..., columns].contiguous()
        return replace(self, kspace=kspace, mask=self.mask[:, columns], maps=maps)


def regular_mask(shape: Sequence[int], every: int, centre: int = 16, offset: int = 0) -> Tensor:
    lines = torch.arange(shape[0])
    from_centre = lines - shape[0] // 2 + centre // 2
    kept = (lines % every == offset) | ((from_centre >= 0) & (from_centre < centre))
    return kept[:, None].expand(*shape).clone()


def random_mask(shape: Sequence[int], rng: np.random.Generator) -> Tensor:
    """Mostly every nth line. Else lines or points at random, more of them near the centre."""
    every, centre = int(rng.choice([2, 3, 3, 3, 4, 4])), int(rng.choice([12, 16, 16, 24]))
    if (kind := rng.random()) < 0.75:
        return regular_mask(shape, every, centre, int(rng.integers(every)))
    down, across = (torch.linspace(-1, 1, count) for count in shape)
    radius = down.abs()[:, None] if kind < 0.88 else torch.hypot(down[:, None], across)
    drawn = torch.from_numpy(rng.random(tuple(radius.shape))) < (1.5 - radius) / every
    return (drawn | (radius < centre / shape[0])).expand(*shape).clone()


def simulate(
    pictures: Sequence[NDArray[np.float32]], rng: np.random.Generator
) -> Iterator[Example]:
    for picture in pictures:
        torch.manual_seed(int(rng.integers(2**62)))
        image = _placed(torch.from_numpy(picture), rng)
        phase = rng.uniform(0, 2) * _field(4) + rng.uniform(0, 0.25) * _field(14)
        phase += rng.uniform(0, 0.12) * _field(64) + rng.normal(0, 0.3) * image
        if rng.random() < 0.5:  # fat, as in the scalp, has a phase of its own in a gradient echo
            filled = F.avg_pool2d((image > 0.08).float()[None], 15, 1, 7)[0]
            phase += rng.uniform(-np.pi, np.pi) * (
                (filled < rng.uniform(0.6, 0.95)) | (_field(12) > 1.5)
            )
        seen = _coil_array(rng) * torch.polar(image, phase)
        noise = np.exp(rng.uniform(np.log(0.001), np.log(0.02))) * coils.magnitude(seen).max()
        kspace = coils.to_kspace(seen) + noise * torch.randn_like(seen)
        whole = torch.ones(_SIZE, _SIZE, dtype=torch.bool)
        yield Example.of(kspace, whole, (int(rng.choice([12, 16, 16, 24])), 24))


def _placed(picture: Tensor, rng: np.random.Generator) -> Tensor:
    """Turned, and cut in k-space as a scanner would, so that its edges ring."""
    picture = torch.rot90(picture, int(rng.integers(4))) ** rng.uniform(0.7, 1.3)
    picture = (picture - 0.03).clamp_min(0)
    spare = round(max(picture.shape) * rng.uniform(0, 0.25))
    side = max(_SIZE, max(picture.shape) + spare)
    top, left = ((side - count) // 2 for count in picture.shape)
    canvas = F.pad(picture, [left, side - picture.shape[1] - left, top, side - len(picture) - top])
    kept = slice(side // 2 - _SIZE // 2, side // 2 + _SIZE // 2)
    return coils.to_image(coils.to_kspace(canvas)[kept, kept]).abs() * _SIZE / side


def _field(cells: int) -> Tensor:
    noise = torch.randn(1, 1, cells, cells)
    return F.interpolate(noise, (_SIZE, _SIZE), mode="bicubic", align_corners=True)[0, 0]


def _coil_array(rng: np.random.Generator) -> Tensor:
    """Loops on a ring around the slice."""
    count = int(rng.choice([1, 4, 6, 6, 6, 8]))
    axis = torch.linspace(-1, 1, _SIZE)
    angles = 2 * torch.pi * (torch.arange(count) + rng.random() + 0.15 * torch.randn(count)) / count
    loops = torch.polar(rng.uniform(1.1, 2.2) * (1 + 0.1 * torch.rand(count)), angles)
    offsets = torch.complex(axis[None, :], axis[:, None]) - loops[:, None, None]
    strength = (offsets.abs().square() + rng.uniform(0.3, 1.5)) ** -rng.uniform(0.5, 1.3)
    twist = torch.stack([rng.uniform(0, 0.4) * _field(3) for _ in range(count)])
    return torch.polar(strength, offsets.angle() + twist)
