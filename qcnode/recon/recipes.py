"""From pictures or k-space to a model folder. The shipped model was made by this."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from qcnode.domain.errors import ModelError
from qcnode.imaging.files import find_files
from qcnode.recon.examples import Example, random_mask, simulate
from qcnode.recon.kspace import RawScan, read_kspace
from qcnode.recon.learning import learn
from qcnode.recon.network import Dropout, Unrolled
from qcnode.recon.passes import reconstruct
from qcnode.spreadsheets import read_table
from qcnode.training.export import write_description
from qcnode.training.loop import Run
from qcnode.training.manifest import is_mr, is_open

_PICTURES, _HELD_OUT = 1500, 40


@dataclass(frozen=True)
class Material:
    train: list[Example]
    held_out: list[Example]


def examples_of(scan: RawScan) -> Iterator[Example]:
    for kspace, mask in zip(scan.kspace, scan.mask, strict=True):
        yield Example.of(torch.from_numpy(kspace), torch.from_numpy(mask))


def read_material(source: Path, seed: int) -> Material:
    """From a manifest of pictures, or from a file or folder of k-space."""
    if source.suffix.lower() != ".csv":
        slices = [one for path in find_files([source]) for one in examples_of(read_kspace(path))]
        if not slices:
            raise ModelError(f"{source} holds no k-space")
        return Material(slices, slices[:: 1 + len(slices) // _HELD_OUT])
    rng = np.random.default_rng(seed)
    rows = [row for row in read_table(source, {"file"}) if is_open(row) and is_mr(row)]

    def simulated(splits: tuple[str, ...], count: int) -> list[Example]:
        paths = [row.path("file") for row in rows if row.get("split", "").lower() in splits]
        pictures = []
        for index in rng.permutation(len(paths))[:count]:
            with Image.open(paths[index]) as picture:
                pixels = np.asarray(picture.convert("F"))
            pictures.append(pixels / max(pixels.max(), 1))
        return list(simulate(pictures, rng))

    if not (train := simulated(("train", ""), _PICTURES)):
        raise ModelError(f"{source} has no open MR picture to train on")
    return Material(train, simulated(("val",), _HELD_OUT) or train[:_HELD_OUT])


def trained(material: Material, dropout: Dropout, run: Run, *, supervised: bool) -> Unrolled:
    torch.manual_seed(run.seed)
    return learn(Unrolled(dropout), material.train, run, supervised=supervised)


def train(source: Path, dropout: Dropout, run: Run, out: Path, *, supervised: bool) -> None:
    material = read_material(source, run.seed)
    network = trained(material, dropout, run, supervised=supervised)
    rng = np.random.default_rng(run.seed)
    undersampled = (
        replace(one, mask=random_mask(one.mask.shape, rng)) if one.mask.all() else one
        for one in material.held_out
    )
    peaks = [reconstruct(network, one).doubt.max() for one in undersampled]
    description = {"name": "qcnode-recon", "doubtful_above": float(np.quantile(peaks, 0.75))}
    write_description(out, description | network.save(out))
