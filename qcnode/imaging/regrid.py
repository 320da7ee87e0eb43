"""Interpolating an image onto another grid, however that is turned."""

import numpy as np
from numpy.typing import NDArray

from qcnode.domain.grid import Grid, Image
from qcnode.domain.stack import Pixels


def regrid(image: Image, target: Grid) -> Pixels:
    """Linearly, and averaged where the target is coarser. Beyond the image its edge goes on."""
    from scipy import ndimage  # noqa: PLC0415 (slow to import)

    mapping = _mapping(image.grid, target)
    coarser = np.abs(mapping[:3, :3]).max(axis=1)
    sigma = 0.3 * np.sqrt(np.maximum(coarser**2 - 1.01, 0))
    volumes = [
        ndimage.affine_transform(
            ndimage.gaussian_filter(volume, sigma, mode="nearest") if sigma.any() else volume,
            mapping,
            output_shape=target.shape,
            order=1,
            mode="nearest",
        )
        for volume in image.voxels.reshape(-1, *image.grid.shape).astype(np.float32, copy=False)
    ]
    return np.reshape(volumes, (*image.voxels.shape[:-3], *target.shape))


def covered(source: Grid, target: Grid) -> NDArray[np.bool_]:
    """Which of the target's voxels have their centre in one of the source's."""
    mapping = _mapping(source, target)
    indices = np.moveaxis(np.indices(target.shape), 0, -1) @ mapping[:3, :3].T + mapping[:3, 3]
    return np.asarray((np.abs(indices - source.centre) < source.centre + 0.501).all(axis=-1))


def _mapping(source: Grid, target: Grid) -> NDArray[np.float64]:
    return np.linalg.solve(source.affine, target.affine).round(5).astype(np.float64)
