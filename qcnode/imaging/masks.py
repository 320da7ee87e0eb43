"""Masks and maps from NIfTI, a DICOM Segmentation or a Parametric Map, on one grid."""

from pathlib import Path

import numpy as np

from qcnode.domain.errors import UnreadableError
from qcnode.domain.grid import Grid, Image
from qcnode.imaging.nifti import is_nifti, read_nifti

_SAME_VOXEL = 0.02


def read_map(path: Path) -> Image:
    """A fractional Segmentation is read as 0 to 100."""
    if is_nifti(path):
        return read_nifti(path, as_stored=True)
    import highdicom as hd  # noqa: PLC0415 (slow to import)

    try:
        image = hd.imread(path)
        if image.Modality != "SEG":
            volume = image.get_volume(dtype=np.float32)
        elif (masks := hd.seg.segread(path)).SegmentationType == "FRACTIONAL":
            volume = masks.get_volume()
            volume = volume.with_array(np.moveaxis(100 * volume.array, 3, 0)[0], channels={})
        else:
            volume = masks.get_volume(combine_segments=True, skip_overlap_checks=True)
    except OSError as error:
        raise UnreadableError(f"{path}: {error.strerror or 'it is damaged'}") from None
    except Exception:  # noqa: BLE001 (highdicom has no one error for a file that does not suit it)
        raise UnreadableError(f"{path} is no NIfTI file, Segmentation or Parametric Map") from None
    return Image(volume.array, Grid(volume.affine, volume.spatial_shape))


def on_grid(image: Image, grid: Grid, name: Path) -> Image:
    """The same voxels in another order. A Segmentation leaves out empty slices, so they return."""
    directions = (grid.affine[:3, :3] / grid.spacing_mm).T
    turned = image.turned(directions)
    mapping = np.linalg.solve(grid.affine, turned.grid.affine)
    first, last = mapping[:3, 3], mapping[:3] @ [*np.subtract(turned.grid.shape, 1), 1]
    start = np.rint(first).astype(int)
    stop = start + turned.grid.shape
    aligned = np.allclose([first, last], [start, stop - 1], atol=_SAME_VOXEL)
    whole = turned.grid.shape == grid.shape
    if (
        not aligned
        or (start < 0).any()
        or (stop > grid.shape).any()
        or (is_nifti(name) and not whole)
    ):
        raise UnreadableError(f"{name} does not lie on the voxels of the uncertainty map")
    margins = [(0, 0)] * (image.voxels.ndim - 3) + list(zip(start, grid.shape - stop, strict=True))
    return Image(turned.voxels if whole else np.pad(turned.voxels, margins), grid)
