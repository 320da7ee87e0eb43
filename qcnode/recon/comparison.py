"""The paper's experiment: each placement and rate of dropout, with and without supervision."""

import logging
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage, stats

from qcnode.domain.errors import ModelError
from qcnode.domain.stack import Pixels
from qcnode.domain.vocabulary import Placement
from qcnode.inference.models import Model
from qcnode.recon import coils, recipes
from qcnode.recon.examples import Example, regular_mask
from qcnode.recon.kspace import read_kspace
from qcnode.recon.network import Dropout, Unrolled
from qcnode.recon.passes import reconstruct
from qcnode.training.loop import Run

log = logging.getLogger(__name__)

_DROPOUTS = [
    Dropout(Placement.NONE, 0),
    *(Dropout(*pair) for pair in product(list(Placement)[1:], (0.1, 0.4))),
]


@dataclass(frozen=True)
class Trial:
    """A fully sampled slice, undersampled as it is and with letters added to its image."""

    reference: Pixels
    plain: Example
    lettered: Example
    letters: NDArray[np.bool_]

    @classmethod
    def of(cls, path: Path, every: int) -> "Trial":
        scan = read_kspace(path)
        if not scan.mask.all():
            raise ModelError(f"{path} is not fully sampled, so there is no truth to score against")
        kspace = torch.from_numpy(scan.kspace[len(scan.kspace) // 2])
        mask, images = regular_mask(kspace.shape[1:], every), coils.to_image(kspace)
        reference = coils.magnitude(images)
        ink = _letters(*reference.shape)
        brighter = images * (1 + torch.from_numpy(ink))
        lettered = Example.of(coils.to_kspace(brighter), mask)
        return cls(reference.numpy(), Example.of(kspace, mask), lettered, ink > 0.3)

    @property
    def zero_filled(self) -> Pixels:
        return coils.magnitude(coils.to_image(self.plain.kspace * self.plain.scale)).numpy()

    def fidelity(self, image: Pixels) -> dict[str, float]:
        error = np.linalg.norm(image - self.reference) / np.linalg.norm(self.reference)
        return {"nrmse": round(float(error), 4), "ssim": round(ssim(image, self.reference), 3)}

    def score(self, network: Unrolled) -> dict[str, float]:
        plain, lettered = (reconstruct(network, one) for one in (self.plain, self.lettered))
        if network.dropout.placement == Placement.NONE:
            return self.fidelity(plain.image)
        error = np.abs(plain.image - self.reference)
        tissue = self.reference > 0.1 * np.percentile(self.reference, 99.5)
        on, off = (np.sqrt(one.variance[self.letters].mean()) for one in (lettered, plain))
        figures = {
            "spearman": stats.spearmanr(plain.variance.ravel(), error.ravel()).statistic,
            "spearman_in_tissue": stats.spearmanr(plain.variance[tissue], error[tissue]).statistic,
            "sd_with_letters_over_sd_without": on / off,
        }
        return self.fidelity(plain.image) | {
            key: round(float(one), 2) for key, one in figures.items()
        }


def evaluate(model: Model, kspace: Path, every: int, out: Path) -> dict[str, object]:
    trial, network = Trial.of(kspace, every), Unrolled.load(model)
    plain, lettered = (reconstruct(network, one) for one in (trial.plain, trial.lettered))
    panels = {
        "Fully sampled": (trial.reference, "gray"),
        "Zero-filled": (trial.zero_filled, "gray"),
        "Reconstructed": (plain.image, "gray"),
        "Error": (np.abs(plain.image - trial.reference), "magma"),
        "SD": (np.sqrt(plain.variance), "magma"),
        "SD, with letters": (np.sqrt(lettered.variance), "magma"),
    }
    figure = Figure(figsize=(12, 8.4), layout="constrained")
    for axes, (title, (image, colours)) in zip(
        figure.subplots(2, 3).flat, panels.items(), strict=True
    ):
        axes.imshow(image, cmap=colours, vmin=0, vmax=np.percentile(image, 99.7))
        axes.set(title=title, xticks=[], yticks=[])
    out.mkdir(parents=True, exist_ok=True)
    figure.savefig(out / "recon.png", dpi=90)
    return {"zero-filled": trial.fidelity(trial.zero_filled), "model": trial.score(network)}


def compare(source: Path, kspace: Path, every: int, run: Run) -> dict[str, object]:
    trial, material = Trial.of(kspace, every), recipes.read_material(source, run.seed)
    scores: dict[str, object] = {}
    for supervised, dropout in product((True, False), _DROPOUTS):
        name = f"{'supervised' if supervised else 'SSDU'} {dropout.placement} {dropout.rate}"
        own = replace(run, folder=run.folder / name.replace(" ", "-"))
        scores[name] = trial.score(recipes.trained(material, dropout, own, supervised=supervised))
        log.info("%s: %s", name, scores[name])
    alone = recipes.Material([trial.plain], [])
    own = replace(run, folder=run.folder / "alone")
    scores["SSDU on this scan alone"] = trial.score(
        recipes.trained(alone, Dropout(), own, supervised=False)
    )
    return scores


def ssim(image: Pixels, reference: Pixels) -> float:
    """In windows of 7 by 7, over the reference's range (Wang et al., 2004)."""
    a, b = (one.astype(np.float64) / reference.max() for one in (image, reference))
    mean_a, mean_b, squares, products = (
        ndimage.uniform_filter(one, 7)[3:-3, 3:-3] for one in (a, b, a * a + b * b, a * b)
    )
    both, each = mean_a * mean_b, mean_a**2 + mean_b**2
    structure = (2 * (products - both) + 0.03**2) / (squares - each + 0.03**2)
    return float(np.mean((2 * both + 0.01**2) / (each + 0.01**2) * structure))


def _letters(rows: int, columns: int) -> Pixels:
    canvas, font = Image.new("L", (columns, rows)), ImageFont.load_default(rows // 8)
    draw = ImageDraw.Draw(canvas)
    draw.fontmode = "1"
    draw.text((columns // 2, rows * 2 // 3), "MRI", 255, font, anchor="mm")
    return np.asarray(canvas, np.float32) / np.float32(255)
