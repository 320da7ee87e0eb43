import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from qcnode.domain.stack import Geometry
from qcnode.imaging.resample import Axis, average, upright

BLOB_MM = np.array([20, -12, 30])
GRID = (Axis.around(0, 8, 30), Axis.around(0, 4, 60), Axis.around(0, 4, 60))


@pytest.mark.parametrize(
    "degrees",
    [(0, 0, 0), (90, 0, 0), (-90, 0, 90), (0, 180, 0), (12, -7, 20)],
    ids=["axial", "coronal", "sagittal", "flipped", "oblique"],
)
def test_a_blob_keeps_its_place_and_volume_in_any_plane(degrees):
    along_row, along_column, normal = (
        Rotation.from_euler("xyz", degrees, degrees=True).as_matrix().T
    )
    steps = np.array([4 * normal, 2 * along_column, 2.5 * along_row])
    shape = (40, 80, 64)
    points = (np.moveaxis(np.indices(shape), 0, -1) - np.array(shape) / 2) @ steps
    voxels = np.exp(-((points - BLOB_MM) ** 2).sum(axis=-1) / 200).astype(np.float32)
    geometry = Geometry(
        rows=80,
        columns=64,
        spacing_mm=(2, 2.5, 4),
        along_row=tuple(along_row),
        along_column=tuple(along_column),
        corners_mm=tuple(map(tuple, points[:, 0, 0])),
    )
    turned, axes, _ = upright(voxels, geometry)
    on_grid = average(turned, axes, GRID)
    centres = np.meshgrid(*(axis.centres_mm for axis in GRID), indexing="ij")
    assert [np.average(one, weights=on_grid) for one in centres[::-1]] == pytest.approx(
        BLOB_MM, abs=0.3
    )
    assert on_grid.sum() * 8 * 4 * 4 == pytest.approx(voxels.sum() * 2 * 2.5 * 4, rel=0.01)
