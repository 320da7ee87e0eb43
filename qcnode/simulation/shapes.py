"""A body drawn from ellipses alone, from the calves to the neck. It needs no data files."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from qcnode.simulation.body import Body, Tissue, smooth_noise

_VOXEL_MM = 3.0
_ROWS, _COLUMNS = 120, 170
_BOTTOM, _KNEE, _HIP, _DOME, _TOP = -570, -430, 0, 340, 630


class _Canvas:
    """Paints in millimetres, with heights counted from the hip. Outlines wobble as real ones do."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.heights = np.arange(_BOTTOM, _TOP, _VOXEL_MM)
        shape = (len(self.heights), _ROWS, _COLUMNS)
        self.tissues = np.zeros(shape, np.uint8)
        back, left = ((np.arange(n, dtype=np.float32) - n / 2) * _VOXEL_MM for n in shape[1:])
        self._back = back[:, None] + 2 * smooth_noise(rng, shape, 22, 16, 16)
        self._left = left + 2 * smooth_noise(rng, shape, 22, 16, 16)

    def tube(
        self,
        tissue: Tissue,
        sections: ArrayLike,
        *,
        grow_mm: float = 0,
        paired: bool = False,
        only: NDArray[np.bool_] | None = None,
    ) -> None:
        """Join elliptical sections, each (height, left, back, half width, half depth)."""
        heights, *columns = np.asarray(sections, np.float64).T
        span = slice(*np.searchsorted(self.heights, [heights[0], heights[-1]]))
        left, back, width, depth = (
            np.interp(self.heights[span], heights, column).astype(np.float32)[:, None, None]
            for column in columns
        )
        across = np.abs(self._left[span]) if paired else self._left[span]
        inside = ((across - left) / np.maximum(width + grow_mm, 0.1)) ** 2 + (
            (self._back[span] - back) / np.maximum(depth + grow_mm, 0.1)
        ) ** 2 < 1
        self.tissues[span][inside if only is None else inside & only[span]] = tissue

    def egg(
        self,
        tissue: Tissue,
        centre: tuple[float, float, float],
        radii: tuple[float, float, float],
        *,
        paired: bool = False,
        only: NDArray[np.bool_] | None = None,
    ) -> None:
        """An ellipsoid, in the order height, left, back."""
        sections = [
            (centre[0] - radii[0] * np.cos(t), *centre[1:], *np.multiply(radii[1:], np.sin(t)))
            for t in np.linspace(0, np.pi, 17)
        ]
        self.tube(tissue, sections, paired=paired, only=only)


_LEG = np.array([
    (_BOTTOM, 78, 22, 50, 52), (-490, 76, 16, 47, 48), (_KNEE, 76, 6, 46, 46),
    (-350, 78, 2, 54, 57), (-220, 84, 2, 70, 75), (-110, 88, 6, 76, 84), (-50, 86, 10, 76, 86),
    (30, 70, 10, 72, 78),
])  # fmt: skip
_TRUNK = np.array([
    (-85, 0, 12, 70, 60), (-55, 0, 12, 140, 86), (0, 0, 8, 156, 92), (90, 0, 2, 146, 92),
    (170, 0, -4, 134, 96), (260, 0, -4, 144, 104), (_DOME, 0, -2, 150, 106), (450, 0, 2, 158, 100),
    (520, 0, 12, 186, 76), (555, 0, 18, 150, 58), (580, 0, 14, 60, 52), (_TOP, 0, 8, 52, 52),
])  # fmt: skip
_CAVITY = np.array([
    (-35, 0, 12, 22, 30), (10, 0, 4, 52, 62), (70, 0, -14, 84, 60), (130, 0, -18, 112, 64),
    (190, 0, -12, 118, 76), (260, 0, -8, 130, 88), (_DOME, 0, -4, 134, 90), (450, 0, 0, 124, 78),
    (530, 0, 12, 70, 40),
])  # fmt: skip
_BONES = [
    [(_BOTTOM, 78, 2, 14, 15), (-500, 76, 2, 22, 20), (-470, 76, 4, 36, 28), (-440, 76, 2, 36, 30),
     (-395, 77, -2, 18, 16), (-200, 92, -8, 13, 14), (-85, 116, 4, 16, 16), (-40, 124, 10, 20, 19)],
    [(-75, 52, 38, 10, 14), (-20, 66, 30, 12, 24), (15, 82, 8, 20, 34), (60, 92, 18, 12, 44),
     (120, 110, 18, 7, 36)],
    [(-45, 14, -52, 13, 8), (-10, 26, -48, 22, 7)],
]  # fmt: skip


def draw_body(rng: np.random.Generator) -> Body:
    """A person of random height, build, and subcutaneous and visceral fat."""
    canvas = _Canvas(rng)
    fat_mm = rng.uniform(7, 30)
    _draw_walls(canvas, rng, fat_mm)
    _draw_organs(canvas, rng)
    for bone in _BONES:
        canvas.tube(Tissue.BONE, bone, paired=True)
    canvas.egg(Tissue.BONE, (-24, 88, 0), (24, 24, 24), paired=True)
    canvas.tube(Tissue.BONE, [(0, 0, 78, 10, 6), (90, 0, 58, 44, 14), (115, 0, 40, 26, 18)])
    spine = [(115, 0, 36, 23, 18), (180, 0, 30, 22, 17), (400, 0, 58, 16, 14), (_TOP, 0, 10, 11, 8)]
    canvas.tube(Tissue.SOFT, spine)
    canvas.tube(Tissue.BONE, spine, only=(canvas.heights % 33 > 6)[:, None, None])

    width, height = rng.uniform(0.9, 1.05), rng.uniform(0.92, 1.08)
    return Body(
        tissues=canvas.tissues,
        spacing_mm=(
            _VOXEL_MM * height,
            _VOXEL_MM * width * rng.uniform(0.95, 1.1),
            _VOXEL_MM * width,
        ),
        knee_mm=(_KNEE - _BOTTOM) * height,
        hip_mm=(_HIP - _BOTTOM) * height,
        dome_mm=(_DOME - _BOTTOM) * height,
    )


def _draw_walls(canvas: _Canvas, rng: np.random.Generator, fat_mm: float) -> None:
    legs = _LEG * [1, 1, 1, *[rng.uniform(0.88, 1.06)] * 2]
    skin = legs + np.outer(
        np.interp(legs[:, 0], [_KNEE, -100], [0.5, 1]), [0, 0, 0, fat_mm, fat_mm]
    )
    canvas.tube(Tissue.SUBCUTANEOUS_FAT, skin, paired=True)
    taper = np.interp(_TRUNK[:, 0], [170, _DOME, _TOP], [1.1, 0.7, 0.25])
    canvas.tube(Tissue.SUBCUTANEOUS_FAT, _TRUNK + np.outer(taper, [0, 0, 0, fat_mm, fat_mm]))
    canvas.tube(Tissue.MUSCLE, legs, paired=True)
    canvas.tube(Tissue.MUSCLE, _TRUNK)
    # Septa between the muscles follow the zero crossings of a field that is long in height.
    septa = np.abs(smooth_noise(rng, canvas.tissues.shape, 70, 13, 13)) < rng.uniform(0.04, 0.13)
    canvas.tissues[septa & (canvas.tissues == Tissue.MUSCLE)] = Tissue.OTHER_FAT
    canvas.egg(Tissue.OTHER_FAT, (_KNEE - 5, 76, 38), (60, 24, 18), paired=True)


def _draw_organs(canvas: _Canvas, rng: np.random.Generator) -> None:
    canvas.tube(Tissue.VISCERAL_FAT, _CAVITY)
    cavity = canvas.tissues == Tissue.VISCERAL_FAT
    canvas.tissues[cavity & (canvas.heights > _DOME - 10)[:, None, None]] = Tissue.SOFT
    loops = smooth_noise(rng, cavity.shape, 8, 6, 6)
    canvas.tissues[cavity & (loops > rng.uniform(-0.7, 0.4))] = Tissue.SOFT
    canvas.tissues[cavity & (loops > 1.9) & (canvas.heights < 270)[:, None, None]] = Tissue.GAS
    canvas.egg(Tissue.GAS, (410, 74, 8), (125, 66, 96), paired=True, only=cavity)
    canvas.egg(Tissue.OTHER_FAT, (378, 18, -32), (58, 64, 52), only=cavity)
    canvas.egg(Tissue.SOFT, (378, 18, -32), (53, 58, 47), only=cavity)
    canvas.egg(Tissue.VISCERAL_FAT, (205, 68, 34), (70, 38, 38), paired=True, only=cavity)
    canvas.egg(Tissue.ORGAN, (285, 48, -22), (48, 40, 36), only=cavity)
    canvas.egg(Tissue.ORGAN, (280, 100, 34), (52, 26, 40), only=cavity)
    canvas.egg(Tissue.LIVER, (_DOME - 78, -76, -6), (78, 62, 80), only=cavity)
    canvas.egg(Tissue.LIVER, (288, -14, -52), (38, 66, 32), only=cavity)
    canvas.egg(Tissue.KIDNEY, (195, 68, 34), (54, 25, 27), paired=True)
    canvas.egg(Tissue.VISCERAL_FAT, (195, 57, 27), (22, 14, 9), paired=True)
    canvas.egg(Tissue.ORGAN, (5, 0, -22), (32, 34, 30))
    canvas.tube(Tissue.ORGAN, [(120, 8, 6, 8, 8), (300, 14, 20, 11, 11), (470, 22, 36, 12, 12)])
    psoas = [(20, 70, -26, 14, 14), (120, 44, 22, 19, 19), (230, 28, 38, 7, 9)]
    canvas.tube(Tissue.MUSCLE, psoas, paired=True)


def with_arms(body: Body, rng: np.random.Generator) -> Body:
    """Lay an arm along each flank, where the map has room. Each may touch the trunk."""
    tissues = body.tissues.copy()
    up, back, left = (axis.centres_mm for axis in body.axes)
    outline = (tissues != Tissue.AIR).any(axis=1)
    hip_mm = body.hip_mm or 0
    radius = np.interp(up - hip_mm, [-130, -110, 0, 150, 220, 450, 520], [0, 20, 26, 38, 36, 48, 0])
    radius = (radius * rng.uniform(0.85, 1.2))[:, None, None]
    fat_mm = rng.uniform(4, 13)
    for side in (-1, 1):
        flank = np.convolve(
            np.pad((outline * left * side).max(axis=1), 15, "edge"), np.ones(31) / 31
        )
        centre = side * (flank[30:-30, None, None] + radius + rng.uniform(-3, 20))
        distance = np.hypot(left - centre, back[:, None] - rng.uniform(-20, 50))
        free = tissues == Tissue.AIR
        tissues[free & (distance < radius)] = Tissue.ARM_FAT
        tissues[free & (distance < radius - fat_mm) & (distance > 7)] = Tissue.ARM_MUSCLE
    return replace(body, tissues=tissues)
