"""Image quality without a reference. The numbers compare only within one scanner and protocol."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from qcnode.domain.results import ImageQuality
from qcnode.domain.stack import Pixels

_ENOUGH_PIXELS = 200
_MARGIN = 3

Mask = NDArray[np.bool_]


def measure_quality(slices: Sequence[Pixels]) -> ImageQuality | None:
    """The median over the middle three slices that show something."""
    rows = []
    for pixels in slices[max(0, len(slices) // 2 - 1) :][:3]:
        top = np.percentile(pixels[::2, ::2], 99)
        tissue = pixels > 0.2 * top
        if (
            top > 0
            and min(pixels.shape) >= 32
            and tissue.sum() >= _ENOUGH_PIXELS
            and np.ptp(pixels)
        ):
            rows.append(
                [
                    measure(pixels, tissue)
                    for measure in (_snr, _ghosting, _sharpness, _non_uniformity)
                ]
            )
    if not rows:
        return None
    snr, ghosting, sharpness, non_uniformity = (
        round(float(np.median(known)), 3)
        if (known := [one for one in values if one is not None])
        else None
        for values in zip(*rows, strict=True)
    )
    return ImageQuality(
        snr=snr, ghosting=ghosting, sharpness=sharpness, non_uniformity=non_uniformity
    )


def _snr(pixels: Pixels, tissue: Mask) -> float | None:
    """Noise is taken within the tissue, since scanners mask and filter the background.

    A second difference in both directions cancels most anatomy (Immerkaer, 1996).
    """
    inside = tissue[2:, 2:] & tissue[:-2, :-2] & tissue[2:, :-2] & tissue[:-2, 2:]
    residue = np.abs(np.diff(np.diff(pixels, 2, axis=0), 2, axis=1))[inside]
    noise = np.median(residue) / 0.6745 / 6 if len(residue) else 0
    return float(np.median(pixels[tissue]) / noise) if noise else None


def _ghosting(pixels: Pixels, tissue: Mask) -> float | None:
    """In percent of the tissue's signal: how much the air in line with it outshines the rest."""
    spans = []
    for axis in (1, 0):
        used, index = (
            np.flatnonzero(tissue.mean(axis=axis) > 0.03),
            np.arange(tissue.shape[1 - axis]),
        )
        if not len(used):
            return None
        spans.append((index >= used[0] - _MARGIN) & (index <= used[-1] + _MARGIN))
    rows, columns = spans
    areas = [
        pixels[np.ix_(*sides)] for sides in ((~rows, columns), (rows, ~columns), (~rows, ~columns))
    ]
    means = [float(area.mean()) for area in areas if area.size >= _ENOUGH_PIXELS]
    return 100 * float(np.ptp(means) / np.median(pixels[tissue])) if len(means) > 1 else None


def _sharpness(pixels: Pixels, _tissue: Mask) -> float | None:
    """How much of an edge's rise over four pixels happens in one, in the worse direction."""
    ratios = []
    for image in (pixels, pixels.T):
        strips = (
            image[:, : image.shape[1] // 3 * 3].reshape(len(image), -1, 3).sum(axis=2)
        )  # against noise
        near, far = (np.percentile(np.abs(strips[lag:] - strips[:-lag]), 99) for lag in (1, 4))
        ratios += [float(near / far)] if far else []
    return min(ratios, default=None)


def _non_uniformity(pixels: Pixels, tissue: Mask) -> float:
    """In percent: the spread of the quadratic surface that fits the tissue's log intensity."""
    step = max(1, int(tissue.sum()) // 3000)
    y, x = (
        index[::step] / size for index, size in zip(np.nonzero(tissue), tissue.shape, strict=True)
    )
    terms = np.stack([np.ones_like(x), x, y, x * x, x * y, y * y], axis=1)
    surface = terms @ np.linalg.lstsq(terms, np.log(pixels[tissue][::step]))[0]
    return 100 * float(surface.std())
