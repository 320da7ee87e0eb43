"""The water and fat signal of a body under a sequence of random weighting."""

from dataclasses import dataclass

import numpy as np

from qcnode.domain.stack import Pixels
from qcnode.simulation.body import FAT, Body, Tissue, smooth_noise, soften


@dataclass(frozen=True, kw_only=True)
class Signal:
    water: Pixels
    fat: Pixels
    liver_fat_percent: float


def emit(body: Body, rng: np.random.Generator, *, liver_fat_percent: float) -> Signal:
    """From nearly proton-density weighted, where all is about as bright, to heavily T1 weighted."""
    t1_weighting = rng.uniform(0, 1)
    lean = 1 - 0.7 * t1_weighting
    adipose, floor = rng.uniform(0.82, 0.97), rng.uniform(0.005, 0.06)
    brightness, fraction = np.zeros((2, len(Tissue)), np.float32)
    muscle = lean * rng.uniform(0.8, 1.1), floor + rng.uniform(0, 0.06)
    liver = lean * (1 + t1_weighting * rng.uniform(0, 0.8)) * rng.uniform(0.85, 1.1)
    for tissues, (bright, fatty) in {
        (*FAT, Tissue.ARM_FAT): (1, adipose),
        (Tissue.MUSCLE, Tissue.SOFT, Tissue.ARM_MUSCLE): muscle,
        (Tissue.LIVER,): (liver, liver_fat_percent / 100),
        (Tissue.KIDNEY,): (lean * rng.uniform(0.75, 1.2), floor),
        (Tissue.ORGAN,): (lean * rng.uniform(0.7, 1.25), floor),
        (Tissue.BONE,): (rng.uniform(0.25, 0.85), rng.uniform(0.25, 0.8)),
        (Tissue.GAS,): (rng.uniform(0, 0.07), 0.2),
    }.items():
        brightness[list(tissues)], fraction[list(tissues)] = bright, fatty
    total, share = brightness[body.tissues], fraction[body.tissues]

    shape = body.tissues.shape
    mottled = smooth_noise(rng, shape, 5, 3, 3)
    contents = body.mask(Tissue.SOFT, Tissue.ORGAN, Tissue.KIDNEY, Tissue.BONE)
    total *= 1 + mottled * np.where(
        contents, np.float32(rng.uniform(0.02, 0.16)), np.float32(0.025)
    )
    share += mottled[::-1] * np.float32(rng.uniform(0, 0.03)) * (body.tissues != Tissue.LIVER)
    if body.texture is not None:
        texture = body.texture.astype(np.float32)
        total *= 1 + texture * (contents | (body.tissues == Tissue.LIVER)) * rng.uniform(-0.45, 0.3)
        if rng.random() < 0.6:  # where CT is between fat and muscle, so is the fat fraction
            mixed = body.mask(Tissue.SOFT, Tissue.MUSCLE) * np.clip(-texture - 0.55, 0, 1)
            share += mixed * rng.uniform(0.2, 0.9)

    bone = body.tissues == Tissue.BONE
    if body.hip_mm is not None:  # marrow is yellow in the limbs
        share[bone & (body.axes[0].centres_mm < body.hip_mm)[:, None, None]] = rng.uniform(
            0.6, 0.95
        )
    total[bone & (soften(bone, 3) < 0.8)] *= rng.uniform(0.2, 1)
    skin = body.mask(Tissue.SUBCUTANEOUS_FAT, Tissue.ARM_FAT) & (soften(body.tissues == 0, 3) > 0.2)
    share[skin] *= min(1, rng.uniform(0.55, 1.3))

    fat = np.maximum(total, 0, out=total) * np.clip(share, 0, 1)
    return Signal(water=total - fat, fat=fat, liver_fat_percent=liver_fat_percent)


def emit_t2_weighted(body: Body, rng: np.random.Generator) -> Signal:
    """Under a long spin echo: dark muscle and liver, bright kidneys, spleen and bowel fluid."""
    brightness = np.full(len(Tissue), rng.uniform(0.15, 0.25), np.float32)
    brightness[[Tissue.AIR, Tissue.GAS]] = 0
    brightness[[*FAT, Tissue.ARM_FAT]] = rng.uniform(0.03, 0.2)
    brightness[Tissue.LIVER] *= rng.uniform(1.1, 1.6)
    brightness[[Tissue.KIDNEY, Tissue.ORGAN]] = rng.uniform(0.6, 0.9), rng.uniform(0.45, 0.75)
    mottled = smooth_noise(rng, body.tissues.shape, 5, 3, 3)
    bowel = (body.tissues == Tissue.SOFT) & (soften(body.tissues == Tissue.VISCERAL_FAT, 9) > 0.2)
    water = brightness[body.tissues] * (1 + 0.08 * mottled) + bowel * np.clip(mottled - 0.3, 0, 0.9)
    fat = body.mask(*FAT, Tissue.ARM_FAT) * rng.uniform(0.5, 0.9) + 0.25 * (
        body.tissues == Tissue.BONE
    )
    return Signal(water=water, fat=fat.astype(np.float32), liver_fat_percent=0)
