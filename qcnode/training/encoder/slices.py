"""Labelled slices, read from a manifest."""

import csv
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image

from qcnode.analyses.metadata.preprocess import encoder_input
from qcnode.domain.errors import ModelError

_COLUMNS = ("file", "source", "group", "series_id", "split", "licence_class", "modality")
HEADS = ("anatomy", "contrast", "plane")


@dataclass(frozen=True, kw_only=True)
class Slice:
    image: NDArray[np.float16]
    source: str
    person: str
    series: str
    labels: dict[str, str]
    """By head. An empty label is one that is not known."""
    foreign: bool = False


def read_manifest(manifest: Path, split: str) -> list[Slice]:
    """The slices of one split. Only openly licensed ones may be trained on."""
    with manifest.open(newline="", encoding="utf-8-sig") as file:
        rows = csv.DictReader(file)
        if missing := sorted({*_COLUMNS, *HEADS} - set(rows.fieldnames or ())):
            raise ModelError(f"{manifest} lacks the comma-separated columns {', '.join(missing)}")
        return [
            _slice(manifest.parent, row)
            for row in rows
            if row["split"] == split and (split != "train" or row["licence_class"] == "open")
        ]


def _slice(folder: Path, row: dict[str, str]) -> Slice:
    with Image.open(folder / row["file"]) as picture:
        pixels = np.asarray(picture.convert("F"))
    foreign = row["modality"] != "MR"
    return Slice(
        image=encoder_input(pixels).astype(np.float16),
        source=row["source"],
        person=row["group"],
        series=f"{row['source']}/{row['series_id']}",
        labels={head: "" if foreign else row[head] for head in HEADS},
        foreign=foreign,
    )


def balanced_odds(slices: Sequence[Slice]) -> NDArray[np.float64]:
    """How often to draw each slice, so that no one source or class fills the batches."""
    kinds = [(one.source, one.labels["anatomy"], one.labels["contrast"]) for one in slices]
    sizes = Counter(kinds)
    odds = np.array([max(sizes[kind], 8) ** -0.5 for kind in kinds])
    return np.asarray(odds / odds.sum())


def as_batch(slices: Sequence[Slice]) -> torch.Tensor:
    return torch.from_numpy(np.stack([one.image for one in slices])).float()[:, None]
