"""Calibrating and scoring the cascade: on simulated examinations, or on masks."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from qcnode.analyses.renal import views
from qcnode.analyses.renal.cascade import CORTEX_ABOVE, Kidney, find_kidneys
from qcnode.analyses.renal.kinetics import Kinetics
from qcnode.analyses.renal.perfusion import read_kidney
from qcnode.domain.asl import Examination
from qcnode.domain.grid import CORONAL, Grid, Image
from qcnode.domain.labelling import Labelling, Role, Scheme
from qcnode.inference.models import Model
from qcnode.simulation.asl import coronal_slices, label_pairs, scan_kidneys
from qcnode.simulation.kidneys import Abdomen, Section
from qcnode.training.renal.cases import Case
from qcnode.uncertainty import qubrats
from qcnode.uncertainty.agreement import Comparison
from qcnode.uncertainty.plots import plot_agreement, plot_curves

Mask = NDArray[np.bool_]

_LABELLING = Labelling(scheme=Scheme.PCASL, duration_s=1.5, delay_s=1.5, suppression_pulses=2)
_KINETICS = Kinetics(labelling=_LABELLING, blood_t1_s=1.65, tissue_t1_s=1.36)
_PAIRS = 20


@dataclass(frozen=True)
class Seen:
    case: Case
    kidneys: list[Kidney]
    flows: Sequence[tuple[float, float, float]] = ()
    """Each kidney's value, SD before calibration, and true value."""


def masked(model: Model, cases: Iterable[Case]) -> Iterator[Seen]:
    for case in cases:
        yield Seen(case, find_kidneys(model, case.m0.turned(CORONAL), case.t1_ms))


def simulated(
    model: Model, torsos: Sequence[Abdomen], variations: int, rng: np.random.Generator
) -> Iterator[Seen]:
    """The truth is the consensus formula, without noise or motion, in the true cortex."""
    for torso in list(torsos) * variations:
        section, grid = Section(torso, rng), coronal_slices(rng, 5)
        scan = scan_kidneys(section, grid, rng, t1_breath_mm=rng.normal(0, 4))
        images, signal = label_pairs(scan, rng, signal=rng.uniform(0.012, 0.04), pairs=_PAIRS)
        examination = Examination(
            m0=scan.m0,
            t1_ms=scan.t1_ms,
            images=images,
            roles=(Role.CONTROL, Role.LABEL) * _PAIRS,
            labelling=_LABELLING,
            field_t=3,
        )
        kidneys, flows = find_kidneys(model, scan.m0.turned(CORONAL), scan.t1_ms), []
        for kidney in kidneys:
            cortex = (scan.shares.cortex > 0.5) & (section.is_left(grid) == (kidney.side == "left"))
            if cortex.any() and (reading := read_kidney(examination, kidney)):
                truth = float(_KINETICS.flow(signal[cortex]).mean())
                flows.append((reading.estimate.mean, reading.estimate.sd, truth))
        yield Seen(Case.of(scan), kidneys, flows)


def score(model: Model, seen: Iterable[Seen], out: Path) -> dict[str, object]:
    overlaps, curves, volumes = defaultdict(list), defaultdict(list), defaultdict(list)
    flows: list[tuple[float, float, float]] = []
    for one in seen:
        flows += one.flows
        for name, truth in (("kidney", one.case.kidneys), ("cortex", one.case.cortex)):
            if truth is None:
                continue
            grid = one.case.m0.grid
            outlined = views.seen(one.case.kidneys, grid).max(axis=(1, 2), keepdims=True) > 0
            true = views.seen(truth, grid) > 0.5
            opinions = _pasted(one.kidneys, name, grid) * outlined
            above = CORTEX_ABOVE if name == "cortex" else 0.5
            found = (probability := opinions.mean(axis=0)) > above
            ml = grid.spacing_mm.prod() / 1000
            spread = np.std((opinions > above).sum(axis=(1, 2, 3))) + 1
            volumes[f"{name.capitalize()} volume, mL"].append(
                np.multiply([found.sum(), spread, true.sum()], ml)
            )
            overlaps[name].append(_overlap(found, true, grid))
            near = ndimage.binary_dilation(true | found, iterations=3)
            curves[name].append(qubrats.curves(true, found, qubrats.entropy(probability), near))

    comparisons = {name: Comparison.of(rows) for name, rows in volumes.items()}
    mean_curves = {name: qubrats.mean_curves(each) for name, each in curves.items()}
    figures: dict[str, object] = {}
    for name, rows in overlaps.items():
        keys = ("dice", "hausdorff_mm", "hausdorff_95_mm", "volume_difference_percent")
        means = np.nanmean(rows, axis=0).round(3).tolist()
        lowest = {"cases": len(rows), "lowest_dice": round(min(row[0] for row in rows), 3)}
        figures[name] = (
            dict(zip(keys, means, strict=True)) | lowest | {"qu_brats": mean_curves[name].figures}
        )
    if flows:
        scale = model.description["calibration"]["scale"]
        flow = Comparison.of([(value, scale * sd, truth) for value, sd, truth in flows])
        comparisons["Cortical flow, mL/100g/min"], figures["flow"] = flow, flow.figures
    plot_agreement(comparisons, out / "renal.png")
    plot_curves(mean_curves, out / "renal-uncertainty.png")
    return figures


def _pasted(kidneys: Sequence[Kidney], name: str, grid: Grid) -> NDArray[np.float32]:
    each = [
        views.seen(Image(one.outlines if name == "kidney" else one.cortices, one.grid), grid)
        for one in kidneys
    ]
    return np.asarray(np.max(each, axis=0)) if each else np.zeros((1, *grid.shape), np.float32)


def _overlap(found: Mask, true: Mask, grid: Grid) -> tuple[float, float, float, float]:
    dice = 2 * (found & true).sum() / max(found.sum() + true.sum(), 1)
    difference = 100 * (found.sum() / max(true.sum(), 1) - 1)
    if not dice:
        return 0, np.nan, np.nan, difference
    rims = [one & ~ndimage.binary_erosion(one, np.ones((1, 3, 3))) for one in (found, true)]
    distances = np.concatenate(
        [
            ndimage.distance_transform_edt(~one, grid.spacing_mm)[other]
            for one, other in (rims, rims[::-1])
        ]
    )
    return float(dice), distances.max(), float(np.percentile(distances, 95)), difference
