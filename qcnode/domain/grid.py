"""Regular grids of voxels in the patient, and images on them."""

from dataclasses import dataclass
from itertools import permutations

import numpy as np
from numpy.typing import ArrayLike, NDArray

from qcnode.domain.stack import Geometry, Pixels, Vector

Floats = NDArray[np.float64]

# The directions of slices, rows and columns in each plane, as radiologists look at it.
AXIAL = np.array([[0.0, 0, 1], [0, 1, 0], [1, 0, 0]])
CORONAL = np.array([[0.0, 1, 0], [0, 0, -1], [1, 0, 0]])


@dataclass(frozen=True)
class Grid:
    affine: Floats
    """From [slice, row, column, 1] to the patient's coordinates."""
    shape: tuple[int, ...]

    @classmethod
    def of(cls, geometry: Geometry) -> "Grid":
        rows, columns, slices = geometry.shape
        row_mm, column_mm, slice_mm = geometry.spacing_mm
        first, last = np.array(geometry.corners_mm)[[0, -1]]
        affine = np.eye(4)
        affine[:3] = np.column_stack(
            [
                (last - first) / (slices - 1) if slices > 1 else geometry.normal * slice_mm,
                np.multiply(geometry.along_column, row_mm),
                np.multiply(geometry.along_row, column_mm),
                first,
            ]
        )
        return cls(affine, (slices, rows, columns))

    @property
    def spacing_mm(self) -> Floats:
        return np.asarray(np.linalg.norm(self.affine[:3, :3], axis=0))

    @property
    def geometry(self) -> Geometry:
        slice_mm, row_mm, column_mm = self.spacing_mm.tolist()
        return Geometry(
            rows=self.shape[1],
            columns=self.shape[2],
            spacing_mm=(row_mm, column_mm, slice_mm),
            along_row=_vector(self.affine[:3, 2] / column_mm),
            along_column=_vector(self.affine[:3, 1] / row_mm),
            corners_mm=tuple(_vector(self.position_mm([i, 0, 0])) for i in range(self.shape[0])),
        )

    @property
    def centre(self) -> Floats:
        return (np.array(self.shape, np.float64) - 1) / 2

    def position_mm(self, index: ArrayLike) -> Floats:
        return np.asarray(np.asarray(index) @ self.affine[:3, :3].T + self.affine[:3, 3])

    def part(self, first: ArrayLike, shape: ArrayLike, step: ArrayLike = 1) -> "Grid":
        """`first` and `step` are in this grid's voxels. It may reach beyond this grid."""
        affine = self.affine.copy()
        affine[:3, 3] = self.position_mm(first)
        affine[:3, :3] *= np.asarray(step)
        return Grid(affine, tuple(int(count) for count in np.asarray(shape)))

    def turning(self, directions: Floats) -> tuple[list[int], Floats]:
        """Which of its axes runs most nearly along each direction, and with which sign."""
        lean = directions @ self.affine[:3, :3] / self.spacing_mm
        order = max(permutations(range(3)), key=lambda one: np.abs(lean[range(3), one]).sum())
        return list(order), np.sign(lean[range(3), order])

    def turned(self, directions: Floats) -> "Grid":
        """The same voxels, with indices that run in these directions."""
        order, signs = self.turning(directions)
        shape = np.array(self.shape)[order]
        permuted = Grid(self.affine[:, [*order, 3]], tuple(shape))
        return permuted.part((shape - 1) * (signs < 0), shape, signs)


@dataclass(frozen=True)
class Image:
    voxels: Pixels
    """As [slice, row, column], with any other axes before those."""
    grid: Grid

    def averaged(self) -> "Image":
        return Image(self.voxels.reshape(-1, *self.grid.shape).mean(axis=0), self.grid)

    def turned(self, directions: Floats) -> "Image":
        order, signs = self.grid.turning(directions)
        voxels = np.moveaxis(self.voxels, [axis - 3 for axis in order], (-3, -2, -1))
        backwards = tuple(axis - 3 for axis in range(3) if signs[axis] < 0)
        return Image(np.flip(voxels, backwards), self.grid.turned(directions))


def _vector(values: Floats) -> Vector:
    return float(values[0]), float(values[1]), float(values[2])
