"""Pictures with which a radiologist can check the masks and the flow."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from qcnode.analyses.renal import views
from qcnode.analyses.renal.cascade import CORTEX_ABOVE
from qcnode.analyses.renal.perfusion import Reading
from qcnode.domain.grid import Image
from qcnode.domain.results import Figure
from qcnode.domain.stack import Pixels

_KIDNEY, _CORTEX = ("Kidney", (86, 180, 233)), ("Cortex", (230, 159, 0))
_PIXEL_MM, _SIZE = 0.6, np.array([250, 170])
_HEAT = np.array([(0, 0, 0), (80, 20, 120), (200, 60, 90), (250, 150, 30), (255, 255, 200)])


def draw(m0: Image, readings: Sequence[Reading]) -> tuple[Figure, ...]:
    """Each kidney in the slice that has most of its cortex, the right one on the left."""
    top = 100 * np.ceil(1.4 * max(one.estimate.mean for one in readings) / 100)
    panels = zip(*(_panels(m0, one, top) for one in readings[::-1]), strict=True)
    sides = " and ".join(one.kidney.side for one in readings[::-1])
    captions = (f"M0, {sides}", "T1 map", f"Flow, black 0 to white {top:.0f}")
    return tuple(
        Figure(
            caption=caption,
            pixels=np.hstack([np.pad(one, [(0, 0), (3, 3), (0, 0)]) for one in pair]),
            legend=dict([_KIDNEY, _CORTEX]),
        )
        for caption, pair in zip(captions, panels, strict=True)
    )


def _panels(m0: Image, reading: Reading, top: float) -> list[NDArray[np.uint8]]:
    kidney = reading.kidney
    step = _PIXEL_MM / kidney.grid.spacing_mm[1:]
    corner = np.argwhere(reading.cortex).mean(axis=0)[1:] - step * _SIZE / 2
    grid = kidney.grid.part(
        [reading.cortex.sum(axis=(1, 2)).argmax(), *corner], [1, *_SIZE], [1, *step]
    )
    layers = [
        kidney.outlines.mean(axis=0),
        kidney.cortices.mean(axis=0),
        kidney.t1_ms,
        reading.flow,
    ]
    outline, cortex, t1, flow = views.seen(Image(np.array(layers), kidney.grid), grid)[:, 0]
    level = np.median(kidney.t1_ms[reading.cortex])
    pictures = [_grey(views.brightness(views.seen(m0, grid))[0] / 1.1), _grey(t1 / level - 0.55)]
    pictures[0][cortex > CORTEX_ABOVE] = 0.7 * pictures[0][cortex > CORTEX_ABOVE] + 0.3 * np.array(
        _CORTEX[1]
    )
    for picture in pictures:
        picture[_contour(cortex > CORTEX_ABOVE)], picture[_contour(outline > 0.5)] = (
            _CORTEX[1],
            _KIDNEY[1],
        )
    stops = np.linspace(0, top, len(_HEAT))
    heat = np.stack([np.interp(flow, stops, channel) for channel in _HEAT.T], axis=-1)
    return [*pictures, (heat * (outline > 0.5)[..., None]).astype(np.uint8)]


def _grey(values: Pixels) -> NDArray[np.uint8]:
    return np.repeat(255 * np.clip(values, 0, 1)[..., None], 3, axis=2).astype(np.uint8)


def _contour(mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    return np.asarray((mask != np.roll(mask, 1, 0)) | (mask != np.roll(mask, 1, 1)))
