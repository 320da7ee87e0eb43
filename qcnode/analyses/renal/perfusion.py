"""One kidney's cortical blood flow, from its masks and the labelled images."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from qcnode.analyses.renal.cascade import CORTEX_ABOVE, Kidney
from qcnode.analyses.renal.kinetics import Kinetics, blood_t1_s
from qcnode.analyses.renal.registration import onto_another_contrast, onto_each_other, shifted
from qcnode.domain.asl import Examination
from qcnode.domain.grid import Floats, Image
from qcnode.domain.labelling import Role
from qcnode.domain.stack import Pixels
from qcnode.imaging.regrid import covered, regrid
from qcnode.uncertainty.ensemble import Estimate, pool

_LEAST_VOXELS = 15
_SUPPRESSED_BELOW = 0.5
_USUAL_PULSES = 2
_PARTIAL_VOLUME = 0.03  # an error that all masks and pairs share, so their spread cannot show it
_CORTEX_T1_S = {1.5: 1.02, 3.0: 1.36}


@dataclass(frozen=True, kw_only=True)
class Reading:
    kidney: Kidney
    cortex: NDArray[np.bool_]
    flow: Pixels
    estimate: Estimate
    method: str
    pairs: int
    rejected: int
    movement_mm: float
    """The root mean square, over the images."""
    snr: float
    """Of a cortical voxel in the mean difference."""
    guess: str | None
    """What had to be assumed."""


def read_kidney(examination: Examination, kidney: Kidney) -> Reading | None:
    """None if too little cortex is in all the images."""
    grid = kidney.grid
    m0, frames = regrid(examination.m0, grid), regrid(examination.images, grid)
    shared = covered(examination.images.grid, grid) & covered(examination.m0.grid, grid) & (m0 > 0)
    masks = (kidney.cortices > CORTEX_ABOVE) & shared
    cortex = (kidney.cortices.mean(axis=0) > CORTEX_ABOVE) & shared
    if min(masks.sum(axis=(1, 2, 3)).min(), cortex.sum()) < _LEAST_VOXELS:
        return None

    frames, shifts = _registered(frames, m0, kidney)
    differences = _differences(frames, examination.roles, cortex)
    kept = differences[_consistent(differences, kidney.window, cortex)]
    static = (
        Role.DIFFERENCE not in examination.roles and frames[:, cortex].mean() / m0[cortex].mean()
    )
    kinetics, guess = _kinetics(examination, float(np.median(kidney.t1_ms[cortex])) / 1000, static)

    relaxed = np.maximum(m0, 0.2 * np.median(m0[cortex])) * examination.labelling.difference_scale
    if 1.5 <= (examination.m0_repetition_s or 0) <= 5:  # a shorter one is that of the readout
        relaxed /= 1 - np.exp(-(examination.m0_repetition_s or 0) / kinetics.tissue_t1_s)
    later_s = 0 if examination.later_s is None else _delays(examination, kidney)
    flow = kinetics.flow(kept.mean(axis=0) / relaxed, later_s)

    signals = kept[:, cortex] / relaxed[cortex]
    if len(kept) > 2:
        noise = np.sqrt(signals.var(axis=0, ddof=1).mean() / len(kept))
        error = signals.mean(axis=1).std(ddof=1) / np.sqrt(len(kept))
    else:  # nothing but the spread over the cortex tells the noise, which this overstates
        noise = signals.mean(axis=0).std()
        error = noise / np.sqrt(signals.shape[1])
    slope = kinetics.flow(signals.mean() + error) - kinetics.flow(signals.mean())
    means = [flow[mask].mean() for mask in masks]
    return Reading(
        kidney=kidney,
        cortex=cortex,
        flow=flow.astype(np.float32),
        estimate=pool(means, slope**2 + (_PARTIAL_VOLUME * np.mean(means)) ** 2),
        method=kinetics.method,
        pairs=len(kept),
        rejected=len(differences) - len(kept),
        movement_mm=float(np.sqrt(np.square(shifts * grid.spacing_mm[1:]).sum(axis=1).mean())),
        snr=float(signals.mean() / max(noise, 1e-12)),
        guess=guess,
    )


def _registered(frames: Pixels, m0: Pixels, kidney: Kidney) -> tuple[Pixels, Floats]:
    window, pixel_mm = kidney.window, kidney.grid.spacing_mm[1:]
    shifts = onto_each_other(frames, window, pixel_mm)
    to_m0 = onto_another_contrast(shifted(frames, shifts).mean(axis=0), m0, window, pixel_mm)
    return shifted(frames, shifts + to_m0), shifts


def _differences(frames: Pixels, roles: tuple[Role, ...], cortex: NDArray[np.bool_]) -> Pixels:
    if Role.DIFFERENCE in roles:
        return frames
    if Role.UNMARKED in roles:  # the label is whichever makes the cortex darker
        differences = frames[::2] - frames[1::2]
        return np.asarray(differences * np.sign(np.median(differences[:, cortex].mean(axis=1))))
    controls, labels = (frames[np.equal(roles, one)] for one in (Role.CONTROL, Role.LABEL))
    return controls - labels


def _consistent(
    differences: Pixels, window: Pixels, cortex: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """Motion that no shift undoes, or a missed label, makes a pair unlike the others."""
    if len(differences) < 5:
        return np.ones(len(differences), bool)
    departures = differences - np.median(differences, axis=0)
    misfit = np.sqrt((departures**2 * window).sum(axis=(1, 2, 3)))
    level = np.abs(
        departures[:, cortex].mean(axis=1) - np.median(departures[:, cortex].mean(axis=1))
    )
    usual = np.median(misfit)
    limit = max(1.25 * usual, usual + 4.5 * np.median(np.abs(misfit - usual)))
    return np.asarray((misfit <= limit) & (level <= 6 * np.median(level)))


def _kinetics(examination: Examination, t1_s: float, static: float) -> tuple[Kinetics, str | None]:
    labelling, field_t, guess = examination.labelling, examination.field_t, None
    if field_t is None:
        field_t = min(_CORTEX_T1_S, key=lambda field: abs(_CORTEX_T1_S[field] - t1_s))
        guess = f"the field strength is not stated, and was taken from T1 to be {field_t:g} T"
    if (
        labelling.suppression_pulses is labelling.efficiency is None
        and 0 < static < _SUPPRESSED_BELOW
    ):
        labelling = replace(labelling, suppression_pulses=_USUAL_PULSES)
        guess = (
            f"the number of suppression pulses is not stated, and was taken to be {_USUAL_PULSES}"
        )
    if not 0.6 < t1_s < 2.6:  # the map is in other units
        t1_s = _CORTEX_T1_S[3.0 if field_t > 2.2 else 1.5]
    return Kinetics(labelling=labelling, blood_t1_s=blood_t1_s(field_t), tissue_t1_s=t1_s), guess


def _delays(examination: Examination, kidney: Kidney) -> Pixels:
    grid = examination.images.grid
    by_slice = np.array(examination.later_s, np.float32)[:, None, None]
    return regrid(Image(np.broadcast_to(by_slice, grid.shape), grid), kidney.grid)
