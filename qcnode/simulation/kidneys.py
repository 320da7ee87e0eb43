"""A torso's kidneys with a drawn inside, cut by coronal slices at any depth of breath.

The outlines are the torso's own. Pyramids, columns and sinus are placed at random within them.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from qcnode.domain.grid import Floats, Grid
from qcnode.domain.stack import Pixels
from qcnode.simulation.body import Body, Tissue, smooth_noise, soften

BOWEL, DISC, CANAL = range(len(Tissue), len(Tissue) + 3)
"""Tissues that the maps do not tell apart, and a coronal image does."""
_VOXEL_MM = 3.0
_REACH = 70  # slices above and below the kidneys
_OCTANTS = (np.indices((2, 2, 2)).reshape(3, -1).T - 0.5) / 2
_VISCERA = (Tissue.VISCERAL_FAT, Tissue.LIVER, Tissue.KIDNEY, Tissue.ORGAN, Tissue.GAS)


@dataclass(frozen=True, kw_only=True)
class Abdomen:
    """Indexed as a Body is."""

    tissues: NDArray[np.uint8]
    """With what lies next to the kidneys in their place."""
    texture: Pixels
    outline: Pixels
    """Above one half within a kidney."""
    depth_mm: Pixels
    """Under the capsule, which bridges the hilum."""
    mobility: Pixels
    """From 0 in the body wall to 1 in what moves with the diaphragm."""
    centre: Floats

    @classmethod
    def of(cls, body: Body) -> "Abdomen":
        level = int(np.nonzero(body.tissues == Tissue.KIDNEY)[0].mean())
        span = slice(max(0, level - _REACH), level + _REACH)
        tissues = body.tissues[span].copy()
        kidney, bone = tissues == Tissue.KIDNEY, tissues == Tissue.BONE
        mobility = ndimage.gaussian_filter(np.isin(tissues, _VISCERA).astype(np.float32), 3)
        soft = tissues == Tissue.SOFT
        tissues[soft & (soften(np.isin(tissues, _VISCERA), 9) > 0.4)] = BOWEL
        tissues[soft & ndimage.binary_closing(bone, np.ones((7, 1, 1)))] = DISC
        spine = ndimage.maximum_filter1d(bone, 9, axis=0)
        holes = ndimage.binary_fill_holes(spine, np.ones((1, 3, 3))) & ~spine
        tissues[ndimage.binary_dilation(holes) & ~bone] = CANAL
        nearest = ndimage.distance_transform_edt(
            kidney, return_distances=False, return_indices=True
        )
        bridged = ndimage.distance_transform_edt(~kidney) < 6
        return cls(
            tissues=tissues[tuple(nearest)],
            texture=np.zeros(tissues.shape, np.float32)
            if body.texture is None
            else body.texture[span].astype(np.float32) * ~kidney,
            outline=ndimage.gaussian_filter(kidney.astype(np.float32), 0.7),
            depth_mm=((ndimage.distance_transform_edt(bridged) - 5.5) * _VOXEL_MM).astype(
                np.float32
            ),
            mobility=np.clip(2.5 * mobility, 0, 1),
            centre=np.argwhere(kidney).mean(axis=0),
        )


@dataclass(frozen=True)
class Shares:
    """Of each voxel."""

    cortex: Pixels
    medulla: Pixels
    sinus: Pixels

    @property
    def kidney(self) -> Pixels:
        return self.cortex + self.medulla + self.sinus


class Section:
    """An abdomen in a random size and pose, whose kidneys lie about the origin."""

    def __init__(self, abdomen: Abdomen, rng: np.random.Generator, *, sides: str = "LR") -> None:
        self.abdomen = abdomen
        turn = Rotation.from_euler("xyz", rng.normal(0, [5, 4, 4]), degrees=True).as_matrix()
        size = rng.uniform(0.87, 1.13) * rng.uniform(0.92, 1.08, 3)
        self._to_index = (turn / size / _VOXEL_MM)[::-1]
        self._sides = [side in sides for side in "RL"]
        self._stroke = rng.uniform(0.8, 1.2, 2)
        self._cortex_mm, self._column_mm = rng.uniform(4, 8), rng.uniform(2, 6.5)
        self._sinus_mm = self._cortex_mm + rng.uniform(8, 17)
        self._ragged = rng.uniform(0, 4) * smooth_noise(rng, abdomen.tissues.shape, 2, 2, 2)
        self._pyramid_mm = rng.uniform(9, 16)
        middle = np.abs(abdomen.depth_mm - self._cortex_mm - 5) < 2
        candidates = rng.permutation(np.argwhere(middle & (abdomen.outline > 0.9)))[:400]
        apart, seeds = rng.uniform(15, 24) / _VOXEL_MM, np.full((2, 3), -99.0)
        for candidate in candidates:
            if np.linalg.norm(seeds - candidate, axis=1).min() > apart:
                seeds = np.vstack([seeds, candidate])
        self._pyramids = KDTree(seeds)

    def sample(self, volume: Pixels, grid: Grid, breath_mm: float = 0) -> Pixels:
        """From a volume that is indexed as the abdomen is."""
        return _at(volume, self._indices(grid, breath_mm)).reshape(grid.shape)

    def shares(self, grid: Grid, breath_mm: float = 0) -> Shares:
        abdomen, centres = self.abdomen, self._indices(grid, breath_mm)
        near = (_at(abdomen.outline, centres) > 0.01) & np.take(self._sides, self._side(centres))
        points = centres[near, None] + _OCTANTS @ (self._to_index @ grid.affine[:3, :3]).T
        inside, depth = _at(abdomen.outline, points) > 0.5, _at(abdomen.depth_mm, points)
        first, second = np.moveaxis(self._pyramids.query(points, 2)[0] * _VOXEL_MM, -1, 0)
        sinus = depth + _at(self._ragged, points) * (depth > 8) > self._sinus_mm
        pyramid = (second - first > self._column_mm) & (first < self._pyramid_mm)
        medulla = pyramid & (depth > self._cortex_mm) & ~sinus
        shares = np.zeros((3, len(centres)), np.float32)
        shares[:, near] = (inside & np.array([~medulla & ~sinus, medulla, sinus])).mean(axis=2)
        return Shares(*shares.reshape(3, *grid.shape))

    def is_left(self, grid: Grid) -> NDArray[np.bool_]:
        return self._side(self._indices(grid, 0)).reshape(grid.shape).astype(bool)

    def _side(self, indices: Floats) -> NDArray[np.int64]:
        return np.asarray(indices[:, 2] > self.abdomen.centre[2], np.int64)

    def _indices(self, grid: Grid, breath_mm: float) -> Floats:
        positions = grid.position_mm(np.indices(grid.shape).reshape(3, -1).T)
        indices = positions @ self._to_index.T + self.abdomen.centre
        if breath_mm:
            stroke = self._stroke[self._side(indices)] * _at(self.abdomen.mobility, indices)
            indices += np.outer(breath_mm * stroke / _VOXEL_MM, [1, 0.15, 0.05])
        return np.asarray(indices)


def _at(volume: Pixels, indices: Floats) -> Pixels:
    return np.asarray(ndimage.map_coordinates(volume, np.moveaxis(indices, -1, 0), order=1))
