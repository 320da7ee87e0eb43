"""Following one kidney as it moves within the coronal plane, by correlation in a window."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft, ndimage

from qcnode.domain.grid import Floats
from qcnode.domain.stack import Pixels

_REACH_MM = np.array([25, 10])  # breathing moves a kidney mostly along the body
_LEAST_LIKENESS = 0.25
_LEAST_GAIN = 1.03


def shifted(images: Pixels, by: ArrayLike) -> Pixels:
    """By a phase ramp, which unlike interpolation does not blur. `by` is [..., 2] in pixels."""
    down, across = np.moveaxis(np.asarray(by, np.float32)[..., None, None, None, :], -1, 0)
    rows, columns = images.shape[-2:]
    ramp = np.exp(-2j * np.pi * down * fft.fftfreq(rows)[:, None]).astype(np.complex64)
    ramp = ramp * np.exp(-2j * np.pi * across * fft.rfftfreq(columns)).astype(np.complex64)
    return np.asarray(fft.irfft2(fft.rfft2(images) * ramp, (rows, columns)), np.float32)


def onto_each_other(frames: Pixels, window: Pixels, pixel_mm: Floats) -> Floats:
    """The shifts that bring frames of one contrast onto their usual position."""
    smooth = ndimage.gaussian_filter(frames, (0, 0, 0.6, 0.6))
    spectra, weights = fft.rfft2(smooth), fft.rfft2(window).conj()
    sums, squares = (_correlated(one, weights, window) for one in (spectra, fft.rfft2(smooth**2)))
    spreads = np.sqrt(np.maximum(squares - sums**2 / window.sum(), 1e-12))
    shifts = np.zeros((len(frames), 2))
    for again in (False, True):
        fixed = shifted(smooth, shifts).mean(axis=0) if again else np.median(smooth, axis=0)
        fixed = fixed - np.average(fixed, weights=window)
        likeness = _correlated(spectra, fft.rfft2(fixed * window).conj(), window) / spreads
        likeness /= np.sqrt((fixed**2 * window).sum()) + 1e-12
        for index, one in enumerate(likeness):
            shift, best = _peak(one, pixel_mm)
            shifts[index] = shift * (best > _LEAST_LIKENESS)
    return np.asarray(shifts - np.median(shifts, axis=0))


def onto_another_contrast(
    moving: Pixels, fixed: Pixels, window: Pixels, pixel_mm: Floats
) -> Floats:
    """By the direction of edges, whichever side is the brighter. In doubt, nothing is moved."""
    ours, theirs = (_edges(one, window) for one in (moving, fixed))
    likeness = _correlated(fft.rfft2(ours), fft.rfft2(theirs * window).conj(), window).sum(axis=0)
    shift, best = _peak(likeness, pixel_mm)
    perfect = np.sqrt((ours**2 * window).sum() * (theirs**2 * window).sum())
    clear = best > _LEAST_LIKENESS * perfect and (
        np.abs(shift).max() < 1 or best > _LEAST_GAIN * likeness[0, 0]
    )
    return shift if clear else np.zeros(2)


def _edges(image: Pixels, window: Pixels) -> Pixels:
    down, across = np.gradient(ndimage.gaussian_filter(image, (0, 0.6, 0.6)), axis=(1, 2))
    strength = down**2 + across**2
    usual = np.average(np.sqrt(strength), weights=window) ** 2 + 1e-20
    return np.asarray([down**2 - across**2, 2 * down * across] / (strength + usual), np.float32)


def _correlated(spectra: Pixels, conjugate: Pixels, like: Pixels) -> Pixels:
    """Summed over the slices."""
    return np.asarray(fft.irfft2((spectra * conjugate).sum(axis=-3), like.shape[-2:]))


def _peak(likeness: Pixels, pixel_mm: Floats) -> tuple[Floats, float]:
    """The shift that undoes the best offset, to a fraction of a pixel, and its likeness."""
    reach = np.ceil(_REACH_MM / pixel_mm).astype(int)
    near = likeness[np.ix_(*(np.arange(-one - 1, one + 2) for one in reach))]
    row, column = np.add(np.unravel_index(near[1:-1, 1:-1].argmax(), tuple(2 * reach + 1)), 1)
    lines = np.array([near[row - 1 : row + 2, column], near[row, column - 1 : column + 2]])
    bend = np.minimum(lines[:, 0] - 2 * lines[:, 1] + lines[:, 2], -1e-12)
    fraction = np.clip((lines[:, 0] - lines[:, 2]) / (2 * bend), -0.5, 0.5)
    return reach + 1 - np.array([row, column]) - fraction, float(near[row, column])
