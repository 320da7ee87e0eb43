"""Pictures with which a radiologist can check what was measured."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from qcnode.analyses.body.ensemble import Segmentation
from qcnode.analyses.body.slabs import PIXEL_MM, SLAB_MM, Compartment, Landmark, Slabs
from qcnode.domain.results import Figure
from qcnode.domain.stack import Pixels

# From Okabe and Ito's palette, which colour-blind readers can tell apart.
_COLOURS = {
    Compartment.VISCERAL_FAT: ("Visceral fat", (230, 159, 0)),
    Compartment.SUBCUTANEOUS_FAT: ("Subcutaneous fat", (86, 180, 233)),
    Compartment.LIVER: ("Liver", (0, 190, 130)),
}
_PROFILE_PX = 36
_SWAPPED = ("Swapped", (240, 70, 140))
_LIMITS = ("Knee, hip and liver dome", (255, 255, 255))


def draw(
    slabs: Slabs, segmentation: Segmentation, swapped: NDArray[np.bool_]
) -> tuple[Figure, ...]:
    """Without water and fat images only the liver is measured, so only it is coloured."""
    shown = list(_COLOURS) if slabs.fat is not None else [Compartment.LIVER]
    shares = segmentation.shares
    body = shares[:, Compartment.NOTHING] < 0.5
    if not body.any():
        return ()
    rows, columns = (_span(body.any(axis=other)) for other in ((0, 2), (0, 1)))
    grey = slabs.total / np.maximum(
        np.percentile(slabs.total, 99.5, axis=(1, 2), keepdims=True), 0.2
    )
    legend = dict(_COLOURS[one] for one in shown)

    depth = shares[:, Compartment.LEAN : Compartment.LIVER + 1].sum(axis=(0, 1, 3))
    row = round(float(np.average(np.arange(len(depth)), weights=depth + 1e-6)))
    front = _overlay(grey[:, row, columns], shares[:, :, row, columns].swapaxes(0, 1), shown)
    front[swapped] = front[swapped].mean(axis=2, keepdims=True) / 255 * _SWAPPED[1]
    front = front.repeat(round(SLAB_MM / PIXEL_MM), axis=0)
    marks = dict([_SWAPPED] if swapped.any() else [])
    for landmark in Landmark if slabs.fat is not None else ():
        line = round((segmentation.height_mm(landmark) - slabs.axes[0].ends_mm[0]) / PIXEL_MM)
        if 0 <= line < len(front):
            front[line, np.arange(front.shape[1]) % 4 < 2] = _LIMITS[1]
            marks |= [_LIMITS]

    caption = "Coronal"
    if slabs.fat is not None:
        front, caption = (
            np.hstack([front, _profile(shares, swapped)]),
            "Coronal, and fat by level",
        )
    figures = [Figure(caption=caption, pixels=front[::-1], legend=legend | marks)]
    for compartment in shown[::-2]:
        area = shares[:, compartment].sum(axis=(1, 2))
        if area.max() > 20:
            slab = int(area.argmax())
            across = _overlay(grey[slab, rows, columns], shares[slab, :, rows, columns], shown)
            caption = f"Axial, most {_COLOURS[compartment][0].lower()}"
            figures.append(Figure(caption=caption, pixels=across, legend=legend))
    return tuple(figures)


def _profile(shares: Pixels, swapped: NDArray[np.bool_]) -> NDArray[np.uint8]:
    """A bar for each slab: its visceral fat, and then its subcutaneous fat."""
    kinds = [Compartment.VISCERAL_FAT, Compartment.SUBCUTANEOUS_FAT]
    ends = (shares[:, kinds].sum(axis=(2, 3)) * ~swapped[:, None]).cumsum(axis=1)
    ends *= _PROFILE_PX / max(ends.max(), 1)
    beyond = (np.arange(_PROFILE_PX)[:, None] + 0.5 > ends[:, None]).sum(axis=2)
    colours = np.array([*(_COLOURS[one][1] for one in kinds), (0, 0, 0)], np.uint8)
    return np.asarray(colours[beyond].repeat(round(SLAB_MM / PIXEL_MM), axis=0))


def _span(used: ArrayLike) -> slice:
    first, last = np.flatnonzero(used)[[0, -1]]
    return slice(max(0, first - 3), last + 4)


def _overlay(
    grey: NDArray[np.floating], shares: Pixels, shown: list[Compartment]
) -> NDArray[np.uint8]:
    picture = np.repeat(220 * np.clip(grey, 0, 1)[..., None], 3, axis=2)
    for compartment in shown:
        opacity = 0.6 * shares[compartment][..., None]
        picture += opacity * (np.array(_COLOURS[compartment][1]) - picture)
    return picture.astype(np.uint8)
