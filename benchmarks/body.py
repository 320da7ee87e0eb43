"""Against the paper's set-up: pydicom reads every file, then ten ResNet50 passes in eager torch."""

import os

import numpy as np
import pydicom
import torch
from torch import nn
from torch.nn import functional as F

from benchmarks import inputs
from benchmarks.timing import in_turn, seconds
from qcnode.analyses.body.outcome import measure_stations
from qcnode.analyses.body.stations import choose, pair
from qcnode.imaging.files import read_files
from qcnode.imaging.series import assemble
from qcnode.inference.models import Models
from qcnode.training.unet import convolution
from tests.support.tools import QCNODE, run

COHORT = 8


class Bottleneck(nn.Module):
    def __init__(self, inputs, width, stride):
        super().__init__()
        widen = convolution(width, 4 * width, size=1)[:2]
        self.path = nn.Sequential(
            convolution(inputs, width, size=1), convolution(width, width, stride=stride), widen
        )
        self.skip = (
            convolution(inputs, 4 * width, size=1, stride=stride)[:2]
            if inputs != 4 * width
            else nn.Identity()
        )

    def forward(self, x):
        return F.relu(self.path(x) + self.skip(x))


def resnet50():
    """Untrained, which costs the same."""
    layers, channels = [convolution(3, 64, size=7, stride=2), nn.MaxPool2d(3, 2, 1)], 64
    for width, blocks in ((64, 3), (128, 4), (256, 6), (512, 3)):
        for block in range(blocks):
            layers.append(Bottleneck(channels, width, 2 if block == 0 and width > 64 else 1))
            channels = 4 * width
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(2048, 12)).eval()


def run_all(folder):
    members, models = [resnet50() for _ in range(10)], Models()
    studies = [
        inputs.study(folder / str(seed), inputs.neck_to_knee(seed=seed), str(seed))
        for seed in range(COHORT)
    ]

    @torch.no_grad()
    def as_the_paper(paths):
        projection = np.stack([pydicom.dcmread(path).pixel_array for path in paths]).mean(axis=1)
        image = F.interpolate(torch.from_numpy(projection).float()[None, None], (256, 256))
        return [member(image.expand(1, 3, 256, 256)) for member in members]

    def ours():
        stacks = [stack for one in read_files(studies[0])[0] for stack in assemble(one).stacks]
        assert len(measure_stations(models, choose(pair(stacks))).measurements) == 6

    def check():
        assert run(*QCNODE, "check", folder, "--json").returncode < 2

    in_turn(
        f"{len(studies[0])} files to six numbers",
        ours,
        {"the paper's": lambda: as_the_paper(studies[0])},
    )
    in_turn(
        f"check on {COHORT} such studies",
        check,
        {"the paper's": lambda: [as_the_paper(one) for one in studies]},
    )
    before, took = sum(os.times()[2:4]), seconds(check)
    print(
        f"  cores busy meanwhile: {(sum(os.times()[2:4]) - before) / took:.1f} of {os.cpu_count()}"
    )
