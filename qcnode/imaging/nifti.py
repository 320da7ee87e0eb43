"""NIfTI files, whose coordinates run right, anterior and superior."""

import zlib
from pathlib import Path

import numpy as np

from qcnode.domain.errors import UnreadableError
from qcnode.domain.grid import Grid, Image
from qcnode.domain.stack import MAX_VOXELS

_RAS = np.diag([-1.0, -1, 1, 1])
_REVERSED = [2, 1, 0, 3]
_MM_PER_UNIT = {"meter": 1000, "micron": 0.001}


def is_nifti(path: Path) -> bool:
    return path.name.lower().endswith((".nii", ".nii.gz"))


def stem(path: Path) -> str:
    return path.name[: path.name.lower().rindex(".nii")] if is_nifti(path) else path.stem


def read_nifti(path: Path, *, as_stored: bool = False) -> Image:
    """Volumes, if it has several, come first. What is not a number becomes zero.

    `as_stored` keeps whole numbers as they are, which is faster.
    """
    import nibabel  # slow to import, and most input is DICOM
    from nibabel.filebasedimages import ImageFileError
    from nibabel.spatialimages import HeaderDataError

    try:
        file = nibabel.load(path)
        if not isinstance(file, nibabel.Nifti1Pair):
            raise ImageFileError
        if np.prod(file.shape, dtype=float) > MAX_VOXELS:
            raise UnreadableError(f"{path} has more than {MAX_VOXELS} voxels")
        stored = np.asarray(file.dataobj) if as_stored else file.get_fdata(dtype=np.float32)
        scale = _MM_PER_UNIT.get(file.header.get_xyzt_units()[0], 1)  # type: ignore[no-untyped-call]
    except FileNotFoundError:
        raise UnreadableError(f"{path} does not exist") from None
    except (ImageFileError, HeaderDataError, OSError, EOFError, ValueError, zlib.error):
        raise UnreadableError(f"{path} is not a NIfTI file, or is damaged") from None
    affine = (_RAS @ np.asarray(file.affine))[:, _REVERSED]
    affine[:3] *= scale
    if not abs(np.linalg.det(affine)) > 0:
        raise UnreadableError(f"{path} has no usable geometry")
    voxels = np.nan_to_num(stored.T, copy=False, posinf=0, neginf=0)
    shape = (1, 1, *file.shape[:3][::-1])[-3:]
    voxels = voxels.reshape(-1, *shape)
    return Image(voxels[0] if len(voxels) == 1 else voxels, Grid(affine, shape))


def write_nifti(image: Image, path: Path) -> None:
    import nibabel

    file = nibabel.Nifti1Image(image.voxels.T, _RAS @ image.grid.affine[:, _REVERSED])  # type: ignore[no-untyped-call]
    file.header.set_xyzt_units("mm")  # type: ignore[no-untyped-call]
    file.to_filename(path)
