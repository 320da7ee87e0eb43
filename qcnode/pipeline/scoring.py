"""Scoring a segmenter's uncertainty, from files."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from qcnode.domain.errors import UnreadableError
from qcnode.domain.stack import Pixels
from qcnode.imaging.masks import on_grid, read_map
from qcnode.spreadsheets import read_table
from qcnode.uncertainty import qubrats

BINARY = "mask"
# Enhancing tumour has been 4 in BraTS, and 3 since 2023.
REGIONS = {"WT": (1, 2, 3, 4), "TC": (1, 3, 4), "ET": (3, 4)}


@dataclass(frozen=True, kw_only=True)
class Case:
    truth: Path
    prediction: Path
    uncertainties: Sequence[Path]
    """One map for a binary mask, or three for the BraTS regions."""
    mask: Path | None = None

    def curves(self) -> dict[str, qubrats.Curves]:
        """By region."""
        paths = [*self.uncertainties, self.truth, self.prediction, *filter(None, [self.mask])]
        with ThreadPoolExecutor() as pool:  # most of the time goes into unpacking them
            images = list(pool.map(read_map, paths))
        grid, count = images[0].grid, len(self.uncertainties)
        voxels = [on_grid(one, grid, path).voxels for one, path in zip(images, paths, strict=True)]
        maps = [
            _uncertainty(one, path)
            for several, path in zip(voxels, self.uncertainties, strict=False)
            for one in several.reshape(-1, *grid.shape)
        ]
        truth, prediction, *mask = map(_labels, voxels[count:], paths[count:])
        inside = mask[0] > 0 if mask else np.ones(grid.shape, bool)
        if len(maps) == 1:
            return {BINARY: qubrats.curves(truth > 0, prediction > 0, maps[0], inside)}
        if len(maps) != len(REGIONS):
            raise UnreadableError("give one uncertainty map, or three: for WT, TC and ET")
        if max(truth.max(), prediction.max()) > 4 or ((truth == 3).any() and (truth == 4).any()):
            raise UnreadableError("BraTS labels are 1, 2, and either 3 or 4 for enhancing tumour")
        return {
            region: qubrats.curves(
                np.isin(truth, labels), np.isin(prediction, labels), doubt, inside
            )
            for (region, labels), doubt in zip(REGIONS.items(), maps, strict=True)
        }


def read_cohort(table: Path) -> Iterator[Case]:
    for row in read_table(table, {"truth", "prediction"}):
        by_region = [f"uncertainty_{region.lower()}" for region in REGIONS]
        yield Case(
            truth=row.path("truth"),
            prediction=row.path("prediction"),
            uncertainties=[
                row.path(one) for one in (by_region if by_region[0] in row else ["uncertainty"])
            ],
            mask=row.path("mask") if row.get("mask") else None,
        )


def _uncertainty(voxels: Pixels, path: Path) -> Pixels:
    low, high = voxels.min(), voxels.max()
    if not 0 <= low <= high <= 100 or (high <= 1 and (voxels % 1).any()):
        raise UnreadableError(f"{path} runs from {low:g} to {high:g}: scale it from 0 to 100")
    return voxels


def _labels(voxels: Pixels, path: Path) -> Pixels:
    if voxels.ndim > 3 or (
        voxels.dtype.kind == "f" and (np.abs(voxels - np.rint(voxels)) > 0.01).any()
    ):
        raise UnreadableError(f"{path} must be one volume of labels, not of probabilities")
    return np.rint(voxels) if voxels.dtype.kind == "f" else voxels
