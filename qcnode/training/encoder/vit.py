"""A vision transformer for grey slices that can start from DINOv2's public weights."""

from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F

from qcnode.analyses.metadata.preprocess import SIZE_PX
from qcnode.training.encoder.backbone import IMAGENET_MEAN, IMAGENET_SD, Backbone

PUBLIC_WEIGHTS = "facebook/dinov2-small"
WIDTH = 384
_PATCH_PX = 14
_GRID = SIZE_PX // _PATCH_PX
_HEADS = 6
_DEPTH = 12


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm1 = nn.LayerNorm(WIDTH, eps=1e-6)
        self.qkv = nn.Linear(WIDTH, 3 * WIDTH)
        self.merge = nn.Linear(WIDTH, WIDTH)
        self.scale1 = nn.Parameter(torch.ones(WIDTH))
        self.norm2 = nn.LayerNorm(WIDTH, eps=1e-6)
        self.fc1 = nn.Linear(WIDTH, 4 * WIDTH)
        self.fc2 = nn.Linear(4 * WIDTH, WIDTH)
        self.scale2 = nn.Parameter(torch.ones(WIDTH))

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = self.qkv(self.norm1(x)).unflatten(2, (3, _HEADS, -1)).permute(2, 0, 3, 1, 4)
        attended = F.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2)
        x = torch.addcmul(x, self.scale1, self.merge(attended))
        return torch.addcmul(x, self.scale2, self.fc2(F.gelu(self.fc1(self.norm2(x)))))


class Encoder(Backbone):
    """Maps slices [n, 1, 168, 168] to the class token joined with the mean patch token."""

    embedding = 2 * WIDTH

    def __init__(self) -> None:
        super().__init__()
        self.patches = nn.Conv2d(1, WIDTH, _PATCH_PX, _PATCH_PX)
        self.class_token = nn.Parameter(0.02 * torch.randn(1, 1, WIDTH))
        self.positions = nn.Parameter(0.02 * torch.randn(1, _GRID**2, WIDTH))
        self.blocks = nn.ModuleList(Block() for _ in range(_DEPTH))
        self.norm = nn.LayerNorm(WIDTH, eps=1e-6)

    def forward(self, slices: Tensor, keep: float = 1.0) -> Tensor:
        x = self.patches(slices).flatten(2).transpose(1, 2) + self.positions
        if keep < 1:
            kept = torch.rand(x.shape[:2], device=x.device).argsort()[:, : round(keep * _GRID**2)]
            x = x.take_along_dim(kept[..., None], dim=1)
        x = torch.cat([self.class_token.expand(x.shape[0], -1, -1), x], dim=1)
        for block in self.blocks:
            x = block(x)
        x = self.norm(x)
        return torch.cat([x[:, 0], x[:, 1:].mean(dim=1)], dim=1)

    def parameter_groups(self, rate: float, *, frozen_blocks: int) -> list[dict[str, object]]:
        """Freeze the lowest blocks, and let the others learn faster the higher they lie."""
        self.requires_grad_(False)
        layers = [*self.blocks[frozen_blocks:], self.norm]
        return [
            {"params": list(layer.requires_grad_().parameters()), "lr": rate * 0.85**below_top}
            for below_top, layer in enumerate(reversed(layers))
        ]


def load_encoder(weights: Path) -> Encoder:
    encoder = Encoder()
    encoder.load_state_dict(load_file(weights))
    return encoder


def public_encoder() -> Encoder:
    """DINOv2-small, with colour and ImageNet's normalisation folded into its first layer."""
    source = load_file(hf_hub_download(PUBLIC_WEIGHTS, "model.safetensors"))
    colour = source["embeddings.patch_embeddings.projection.weight"] / IMAGENET_SD
    positions = source["embeddings.position_embeddings"]
    grid = positions[:, 1:].reshape(1, 37, 37, WIDTH).permute(0, 3, 1, 2)
    state = {
        "patches.weight": colour.sum(dim=1, keepdim=True),
        "patches.bias": source["embeddings.patch_embeddings.projection.bias"]
        - (colour * IMAGENET_MEAN).sum(dim=(1, 2, 3)),
        "class_token": source["embeddings.cls_token"] + positions[:, :1],
        "positions": F.interpolate(grid, _GRID, mode="bicubic").flatten(2).transpose(1, 2),
    }
    renamed = {
        "norm1": "norm1",
        "norm2": "norm2",
        "merge": "attention.output.dense",
        "fc1": "mlp.fc1",
        "fc2": "mlp.fc2",
    }
    for index in range(_DEPTH):
        ours, theirs = f"blocks.{index}", f"encoder.layer.{index}"
        for kind in ("weight", "bias"):
            state[f"norm.{kind}"] = source[f"layernorm.{kind}"]
            state[f"{ours}.qkv.{kind}"] = torch.cat(
                [
                    source[f"{theirs}.attention.attention.{part}.{kind}"]
                    for part in ("query", "key", "value")
                ]
            )
            for name, their_name in renamed.items():
                state[f"{ours}.{name}.{kind}"] = source[f"{theirs}.{their_name}.{kind}"]
        for number in (1, 2):
            state[f"{ours}.scale{number}"] = source[f"{theirs}.layer_scale{number}.lambda1"]
    encoder = Encoder()
    encoder.load_state_dict(state)
    return encoder
