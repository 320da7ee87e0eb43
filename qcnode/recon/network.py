"""An unrolled network: a ResNet and conjugate-gradient data consistency, in turn."""

from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from qcnode.domain.vocabulary import Placement
from qcnode.inference.models import Model
from qcnode.recon.coils import to_image, to_kspace

KIND = "recon"
_WEIGHTS = "network.safetensors"
_WIDTH, _BLOCKS, _UNROLLS, _ITERATIONS = 32, 3, 5, 6


@dataclass(frozen=True)
class Dropout:
    placement: Placement = Placement.OUTPUT
    rate: float = 0.1

    def at(self, place: Placement) -> nn.Module:
        return nn.Dropout(self.rate) if place == self.placement else nn.Identity()


def _convolution(inputs: int, outputs: int) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)  # so that it scales with its input


class Regulariser(nn.Module):
    def __init__(self, dropout: Dropout) -> None:
        super().__init__()
        self.first = _convolution(2, _WIDTH)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                _convolution(_WIDTH, _WIDTH),
                nn.ReLU(inplace=True),
                dropout.at(Placement.BLOCKS),
                _convolution(_WIDTH, _WIDTH),
            )
            for _ in range(_BLOCKS)
        )
        last = _convolution(_WIDTH, 2)
        nn.init.normal_(last.weight, std=0.002)
        self.last = nn.Sequential(dropout.at(Placement.TRUNK), last)
        self.output = dropout.at(Placement.OUTPUT)

    def forward(self, image: Tensor) -> Tensor:
        parts = torch.view_as_real(image)[None].permute(0, 3, 1, 2)
        features = self.first(parts)
        for block in self.blocks:
            features = features + block(features)
        cleaned = self.output(parts + self.last(features).float())
        return torch.complex(cleaned[0, 0], cleaned[0, 1])


class Unrolled(nn.Module):
    """From one slice's acquired samples to the whole of each coil's k-space."""

    def __init__(self, dropout: Dropout) -> None:
        super().__init__()
        self.dropout = dropout
        self.regulariser = Regulariser(dropout)
        self.log_weights = nn.Parameter(torch.full((_UNROLLS + 1,), -3.0))

    def forward(self, kspace: Tensor, mask: Tensor, maps: Tensor) -> Tensor:
        conjugate = maps.conj().resolve_conj()
        measured = (conjugate * to_image(kspace * mask)).sum(dim=0)
        acquired = torch.fft.ifftshift(mask).to(maps.dtype)

        def consistent(guess: Tensor, weight: Tensor) -> Tensor:
            """The image nearest to `guess` that agrees with the samples."""

            def normal(image: Tensor) -> Tensor:  # a convolution, so it needs no centring
                aliased = torch.fft.ifft2(acquired * torch.fft.fft2(maps * image))
                combined: Tensor = (conjugate * aliased).sum(dim=0)
                return combined + weight * image

            image = guess
            residual = direction = measured + weight * guess - normal(guess)
            error = _dot(residual, residual)
            for _ in range(_ITERATIONS):
                mapped = normal(direction)
                step = error / (_dot(direction, mapped) + 1e-12)
                image, residual = image + step * direction, residual - step * mapped
                error, earlier = _dot(residual, residual), error
                direction = residual + error / (earlier + 1e-12) * direction
            return image

        first, *others = self.log_weights.exp()
        image = consistent(measured, first)
        for weight in others:
            image = consistent(self.regulariser(image), weight)
        return to_kspace(maps * image)

    def save(self, folder: Path) -> dict[str, object]:
        """Returns what `load` needs from the model's description."""
        folder.mkdir(parents=True, exist_ok=True)
        weights = {name: one.cpu().contiguous() for name, one in self.state_dict().items()}
        save_file(weights, folder / _WEIGHTS)
        return {"dropout": asdict(self.dropout)}

    @classmethod
    def load(cls, model: Model) -> "Unrolled":
        network = cls(Dropout(**model.description["dropout"]))
        network.load_state_dict(load_file(model.folder / _WEIGHTS))
        return network


def _dot(one: Tensor, other: Tensor) -> Tensor:
    return torch.vdot(one.flatten(), other.flatten()).real
