"""The three U-nets in turn: where the kidneys are, their outlines, and their cortex."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from qcnode.analyses.renal import views
from qcnode.analyses.renal.registration import onto_another_contrast
from qcnode.domain.grid import Floats, Grid, Image
from qcnode.domain.stack import Pixels
from qcnode.imaging.regrid import covered
from qcnode.inference.models import Model

CORTEX_ABOVE = 0.55
"""A doubtful voxel is more often part medulla or fat than not, and would lower the flow."""
_LEAST_AREA_MM2 = 900
_APART_MM = 60
_CROP_MM = np.array([210, 140])


@dataclass(frozen=True, kw_only=True)
class Kidney:
    """On a crop of the M0's own voxels. Each mask has several opinions, as its first axis."""

    side: str
    grid: Grid
    outlines: Pixels
    cortices: Pixels
    t1_ms: Pixels

    @property
    def window(self) -> Pixels:
        return _window(self.outlines.mean(axis=0), self.grid)

    @property
    def cortex_share(self) -> float:
        cortex, whole = self.cortices.mean(axis=0) > CORTEX_ABOVE, self.outlines.mean(axis=0) > 0.5
        return float(cortex.sum() / whole.sum())

    @property
    def agreement(self) -> float:
        """The opinions' mean Dice with their consensus on the cortex."""
        masks, joint = self.cortices > CORTEX_ABOVE, self.cortices.mean(axis=0) > CORTEX_ABOVE
        return float(2 * (masks & joint).sum() / max(masks.sum() + len(masks) * joint.sum(), 1))


def find_kidneys(model: Model, m0: Image, t1_ms: Image | None) -> list[Kidney]:
    """`m0` is coronal. Without a T1 map there is no cortex."""
    found = (_segment(model, m0, t1_ms, side, at) for side, at in _locate(model, m0).items())
    return [
        one for one in found if _area_mm2(one.outlines.mean(axis=0), one.grid) > _LEAST_AREA_MM2
    ]


def _locate(model: Model, m0: Image) -> dict[str, Floats]:
    """Each side's centre, as an index into the M0."""
    grid = views.overview_grid(m0.grid)
    image = views.brightness(views.seen(m0, grid))
    found = _opinions(model, "locator", image[None, :, None]).mean(axis=0)
    labels, count = ndimage.label(found > 0.4)
    parts = [found * (labels == label) for label in range(1, count + 1)]
    centres: list[Floats] = []
    for part in sorted(parts, key=np.sum, reverse=True):
        centre = np.array(ndimage.center_of_mass(part))
        apart = all(abs(centre[2] - one[2]) * views.OVERVIEW_MM > _APART_MM for one in centres)
        if apart and len(centres) < 2 and _area_mm2(part, grid) > _LEAST_AREA_MM2 / 2:
            centres.append(centre)
    if not centres:
        return {}
    body = ndimage.center_of_mass(image > 0.1)[2]
    middle = np.mean(centres, axis=0)[2] if len(centres) == 2 else body
    to_m0 = np.linalg.solve(m0.grid.affine, grid.affine)
    return {"left" if one[2] > middle else "right": (to_m0 @ [*one, 1])[:3] for one in centres}


def _segment(model: Model, m0: Image, t1_ms: Image | None, side: str, centre: Floats) -> Kidney:
    close = views.close_up_grid(m0.grid, centre)
    image = views.brightness(views.seen(m0, close))
    outlines = _opinions(model, "kidney", image[None, :, None]) * covered(m0.grid, close)
    labels, count = ndimage.label(outlines.mean(axis=0) > 0.5)
    if count:  # a piece of spleen or bowel may have been taken along
        largest = labels == 1 + np.bincount(labels.ravel())[1:].argmax()
        outlines *= ndimage.binary_dilation(largest, iterations=3)

    t1, cortices = np.zeros_like(image), np.zeros_like(outlines)
    if t1_ms and count:
        window = _window(outlines.mean(axis=0), close)
        shift = onto_another_contrast(views.seen(t1_ms, close), image, window, close.spacing_mm[1:])
        t1 = views.seen(t1_ms, close.part([0, *-shift], close.shape))
        inputs = np.stack([views.cortex_input(t1, outline) for outline in outlines])
        cortices = _sharpened(np.minimum(_opinions(model, "cortex", inputs), outlines)) * (t1 > 0)

    size = np.array([m0.grid.shape[0], *np.ceil(_CROP_MM / m0.grid.spacing_mm[1:])])
    crop = m0.grid.part(np.rint(centre - size / 2) * [0, 1, 1], size)
    outlines, cortices, t1 = (
        views.seen(Image(one, close), crop) for one in (outlines, cortices, t1)
    )
    return Kidney(side=side, grid=crop, outlines=outlines, cortices=cortices, t1_ms=t1)


def _opinions(model: Model, stage: str, inputs: Pixels) -> Pixels:
    """Each member's, as seen and in a mirror. `inputs` has one for all of them, or one for each."""
    networks = [network for name, network in model.named.items() if name.startswith(stage)]
    each = iter(np.broadcast_to(inputs, (2 * len(networks), *inputs.shape[1:])))
    return np.stack(
        [
            network(np.ascontiguousarray(next(each)[..., ::way]))[0][:, 0, :, ::way]
            for network in networks
            for way in (1, -1)
        ]
    )


def _sharpened(shares: Pixels) -> Pixels:
    """The way to the networks' grid and back blurs twice, which would lose thin cortex."""
    return np.asarray(np.clip(2 * shares - ndimage.gaussian_filter(shares, (0, 0, 1, 1)), 0, 1))


def _window(outline: Pixels, grid: Grid) -> Pixels:
    """The kidney and a rim around it, which is what moves with it."""
    blurred = ndimage.gaussian_filter(outline, (0, *(4 / grid.spacing_mm[1:])))
    return np.asarray(np.clip(5 * blurred, 1e-6, 1))


def _area_mm2(mask: Pixels, grid: Grid) -> float:
    """In the slice that has the most."""
    return float((mask > 0.5).sum(axis=(1, 2)).max() * grid.spacing_mm[1:].prod())
