"""What each network of the cascade sees, in training and in service alike."""

import numpy as np
from numpy.typing import ArrayLike

from qcnode.domain.grid import Grid, Image
from qcnode.domain.stack import Pixels
from qcnode.imaging.regrid import covered, regrid

OVERVIEW_MM, OVERVIEW = 5.0, (96, 96)
CLOSE_UP_MM, CLOSE_UP = 2.5, (64, 48)


def overview_grid(coronal: Grid) -> Grid:
    return _around(coronal, coronal.centre, OVERVIEW_MM, OVERVIEW)


def close_up_grid(coronal: Grid, centre: ArrayLike, size: tuple[int, int] = CLOSE_UP) -> Grid:
    return _around(coronal, centre, CLOSE_UP_MM, size)


def _around(coronal: Grid, centre: ArrayLike, pixel_mm: float, size: tuple[int, int]) -> Grid:
    """The same slices, with square pixels about a voxel index."""
    step = np.array([1, *(pixel_mm / coronal.spacing_mm[1:])])
    shape = np.array([coronal.shape[0], *size])
    first = (np.asarray(centre) - step * (shape - 1) / 2) * [0, 1, 1]
    return coronal.part(first, shape, step)


def seen(image: Image, grid: Grid) -> Pixels:
    """Zero where the image ends."""
    return regrid(image, grid) * covered(image.grid, grid)


def brightness(voxels: Pixels) -> Pixels:
    """About 1 in the brightest tissue."""
    lit = voxels[voxels > 0]
    bright = np.percentile(lit, 98) if lit.size else 1
    return np.asarray(np.clip(voxels / bright, 0, 1.5), np.float32)


def cortex_input(t1_ms: Pixels, kidney: Pixels) -> Pixels:
    """[slice, 2, row, column]: T1 against the kidney's own, whatever the field, and the kidney."""
    inside = t1_ms[(kidney > 0.5) & (t1_ms > 0)]
    contrast = 4 * (t1_ms / (np.median(inside) if inside.size else 1) - 1)
    return np.stack([np.clip(contrast, -3, 3), kidney], axis=1, dtype=np.float32)
