"""Faults of acquisition, added to a magnitude slice. Phase is encoded down its columns."""

import numpy as np

from qcnode.domain.stack import Pixels


def with_noise(pixels: Pixels, share: float, rng: np.random.Generator) -> Pixels:
    """Rician, with an SD of this share of the bright tissue."""
    real, imaginary = share * np.percentile(pixels, 99) * rng.standard_normal((2, *pixels.shape))
    return np.asarray(np.hypot(pixels + real, imaginary), np.float32)


def with_ghost(pixels: Pixels, share: float) -> Pixels:
    """A faint copy, half a field of view away."""
    return np.asarray(pixels + share * np.roll(pixels, len(pixels) // 2, axis=0), np.float32)


def with_motion(pixels: Pixels, sd_px: float, rng: np.random.Generator) -> Pixels:
    """Each line of k-space sees the patient a little elsewhere."""
    down, across = (np.fft.fftfreq(count) for count in pixels.shape)
    shifts = rng.normal(0, sd_px, (2, len(down), 1))
    phases = np.exp(-2j * np.pi * (shifts[0] * down[:, None] + shifts[1] * across))
    return np.abs(np.fft.ifft2(np.fft.fft2(pixels) * phases)).astype(np.float32)


def with_shading(pixels: Pixels, loss: float) -> Pixels:
    """As when a coil element fails: one side loses this share of its signal."""
    return np.asarray(pixels * np.linspace(1 - loss, 1, pixels.shape[1]), np.float32)
