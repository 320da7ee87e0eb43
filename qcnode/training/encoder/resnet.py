"""ResNet18, to compare the transformer with. Its layers have timm's names."""

from itertools import pairwise

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F

from qcnode.training.encoder.backbone import IMAGENET_MEAN, IMAGENET_SD, Backbone

PUBLIC_WEIGHTS = "timm/resnet18.a1_in1k"


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1, self.bn1 = (
            nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False),
            nn.BatchNorm2d(outputs),
        )
        self.conv2, self.bn2 = (
            nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False),
            nn.BatchNorm2d(outputs),
        )
        narrower = [nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs)]
        self.downsample = nn.Sequential(*narrower if stride > 1 else ())

    def forward(self, x: Tensor) -> Tensor:
        return F.relu(self.downsample(x) + self.bn2(self.conv2(F.relu(self.bn1(self.conv1(x))))))


class ResNet(Backbone):
    embedding = 512

    def __init__(self) -> None:
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False), nn.BatchNorm2d(64)
        self.layer1, self.layer2, self.layer3, self.layer4 = (
            nn.Sequential(Block(inputs, outputs), Block(outputs, outputs))
            for inputs, outputs in pairwise((64, 64, 128, 256, 512))
        )

    def forward(self, slices: Tensor, keep: float = 1.0) -> Tensor:
        x = (slices - IMAGENET_MEAN.to(slices.device)) / IMAGENET_SD.to(slices.device)
        x = x.contiguous(memory_format=torch.channels_last)
        x = F.max_pool2d(F.relu(self.bn1(self.conv1(x))), 3, 2, 1)
        features: Tensor = self.layer4(self.layer3(self.layer2(self.layer1(x))))
        return features.mean(dim=(2, 3))

    def parameter_groups(self, rate: float, *, frozen_blocks: int) -> list[dict[str, object]]:
        """Nothing is frozen, so that a random start has a fair chance."""
        return [{"params": list(self.parameters()), "lr": 10 * rate}]


def imagenet_resnet() -> ResNet:
    weights = load_file(hf_hub_download(PUBLIC_WEIGHTS, "model.safetensors"))
    network = ResNet()
    network.load_state_dict({key: value for key, value in weights.items() if key[:3] != "fc."})
    return network
