"""A slice as the encoder sees it, in training and in service alike."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

SIZE_PX = 168
_FOREGROUND = 0.1


def encoder_input(pixels: NDArray[np.float32], aspect: float = 1.0) -> NDArray[np.float32]:
    """Window a slice to 0..1, crop it to what it shows and fit that into a square.

    `aspect` is the height of a pixel over its width.
    """
    stride = max(1, max(pixels.shape) // 256)
    low, high = np.percentile(pixels[::stride, ::stride], [0.5, 99.5])
    square = np.zeros((SIZE_PX, SIZE_PX), np.float32)
    if not high > low:
        return square
    shown = _crop(np.clip((pixels - low) / (high - low), 0, 1).astype(np.float32))
    extent = np.array([shown.shape[0] * aspect, shown.shape[1]])
    rows, columns = np.maximum(1, np.rint(extent * SIZE_PX / extent.max())).astype(int)
    resized = Image.fromarray(shown).resize((columns, rows), Image.Resampling.BICUBIC)
    top, left = (SIZE_PX - rows) // 2, (SIZE_PX - columns) // 2
    square[top : top + rows, left : left + columns] = np.asarray(resized).clip(0, 1)
    return square


def _crop(image: NDArray[np.float32]) -> NDArray[np.float32]:
    lit = image > _FOREGROUND
    rows, columns = (np.flatnonzero(lit.mean(axis=axis) > 0.03) for axis in (1, 0))
    if min(len(rows), len(columns)) < 8:
        return image
    margin = max(image.shape) // 50
    return image[
        max(0, rows[0] - margin) : rows[-1] + margin + 1,
        max(0, columns[0] - margin) : columns[-1] + margin + 1,
    ]
