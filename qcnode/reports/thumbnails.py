"""Slices to show on a summary that has no figures of its own."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from qcnode.domain.errors import UnreadableError
from qcnode.domain.report import Report
from qcnode.domain.results import Figure
from qcnode.domain.series import Series
from qcnode.domain.stack import Stack
from qcnode.domain.vocabulary import Verdict


def thumbnails(report: Report, series: Sequence[Series]) -> tuple[Figure, ...]:
    """Up to three slices, from flagged series if there are any."""
    flagged = {one.series_uid for one in report.series if one.verdict is Verdict.FLAGGED}
    stacks = [stack for one in series if one.uid in flagged or not flagged for stack in one.stacks][
        :3
    ]
    places = [(stack, 0.5) for stack in stacks] + [
        (stack, at) for stack in stacks[:1] for at in (0.25, 0.75)
    ]
    figures: dict[tuple[int, int], Figure] = {}
    for stack, at in places[:3]:
        index = int(at * stack.geometry.shape[2])
        with suppress(UnreadableError):
            figures[id(stack), index] = _thumbnail(stack, index)
    return tuple(figures.values())


def middle_slice(stack: Stack, size_px: int) -> NDArray[np.uint8] | None:
    with suppress(UnreadableError):
        return _picture(stack, stack.geometry.shape[2] // 2, size_px)
    return None


def _thumbnail(stack: Stack, index: int) -> Figure:
    caption = f"{stack.geometry.plane.capitalize()}, slice {index + 1} of {stack.geometry.shape[2]}"
    return Figure(caption=caption, pixels=_picture(stack, index, 640)[..., None].repeat(3, axis=2))


def _picture(stack: Stack, index: int, size_px: int) -> NDArray[np.uint8]:
    pixels = stack.typical_volume.slices[index]()
    low, high = np.percentile(pixels[::2, ::2], [0.5, 99.5])
    grey = np.clip(255 * (pixels - low) / max(high - low, 1e-6), 0, 255).astype(np.uint8)
    extent = np.multiply(grey.shape, stack.geometry.spacing_mm[:2])
    rows, columns = np.maximum(1, extent * size_px / extent.max()).astype(int)
    return np.asarray(Image.fromarray(grey).resize((columns, rows), Image.Resampling.BICUBIC))
