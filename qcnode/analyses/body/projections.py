"""The ensemble of Langner et al.: a study as one picture, and a mean and variance per target."""

import numpy as np

from qcnode.analyses.body.slabs import COLUMNS, ROWS, Slabs
from qcnode.domain.stack import Pixels
from qcnode.inference.models import Model
from qcnode.uncertainty.ensemble import Estimate, pool

KIND = "projections"
SHAPE = (3, 144, (COLUMNS + ROWS) // 2)
_THROUGH_THE_LIVER = COLUMNS // 2 - 18


def picture(slabs: Slabs) -> Pixels:
    """Water, fat and fat fraction, each from the front beside from the side, in 8 mm pixels.

    The first two are projections, and the last is two slices.
    """
    assert slabs.fat is not None
    bright = np.maximum(
        np.percentile(slabs.total[:, ::2, ::2], 98, axis=(1, 2), keepdims=True), 0.2
    )
    water, fat = (slabs.total - slabs.fat) / bright, slabs.fat / bright
    fraction = fat / (water + fat + 0.02) * (water + fat > 0.15)
    views = [np.hstack([2 * one.mean(axis=1), 2 * one.mean(axis=2)]) for one in (water, fat)]
    views.append(np.hstack([fraction[:, ROWS // 2], fraction[:, :, _THROUGH_THE_LIVER]]))
    halved = np.reshape(views, (3, len(fat), -1, 2)).mean(axis=3)
    margin = SHAPE[1] // 2
    middle = len(fat) // 2 + margin
    padded = np.pad(halved, [(0, 0), (margin, margin), (0, 0)])
    return np.asarray(padded[:, middle - margin : middle + margin], np.float32)


def estimate_targets(model: Model, slabs: Slabs) -> dict[str, Estimate]:
    image = picture(slabs)[None]
    means, variances = np.transpose([network(image) for network in model.networks], (1, 2, 3, 0))[
        :, 0
    ]
    return dict(zip(model.description["targets"], map(pool, means, variances), strict=True))
