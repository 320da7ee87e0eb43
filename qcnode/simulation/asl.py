"""Renal ASL examinations with known masks and flow, under widely varied contrast."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from qcnode.domain.grid import Grid, Image
from qcnode.domain.stack import Pixels
from qcnode.simulation.body import FAT, Tissue, smooth_noise
from qcnode.simulation.kidneys import BOWEL, CANAL, DISC, Section, Shares

_FATTY = [*FAT, Tissue.ARM_FAT]
_EMPTY = [Tissue.AIR, Tissue.GAS]


@dataclass(frozen=True)
class Look:
    """How bright everything is in one kind of image."""

    around: Pixels
    cortex: float
    medulla: float
    sinus: float
    rim: float = 0
    """How much darker a voxel is that is half kidney, as at opposed phase."""

    def render(self, section: Section, grid: Grid, shares: Shares, breath_mm: float = 0) -> Pixels:
        kidney = shares.kidney
        inside = self.cortex * shares.cortex + self.medulla * shares.medulla
        image = (1 - kidney) * section.sample(self.around, grid, breath_mm)
        image += inside + self.sinus * shares.sinus
        return np.asarray(image * (1 - 4 * self.rim * kidney * (1 - kidney)), np.float32)


def coronal_slices(rng: np.random.Generator, count: int, *, spread_mm: float = 4) -> Grid:
    """A protocol's grid, about `spread_mm` from the middle of the kidneys."""
    pixel_mm, slice_mm = rng.choice([rng.uniform(2.3, 3.3), rng.uniform(2, 4.8)]), rng.uniform(4, 8)
    height_mm = rng.choice([rng.uniform(160, 250), rng.uniform(250, 400)])
    shape = (count, int(height_mm / pixel_mm), int(rng.uniform(290, 400) / pixel_mm))
    tilt = Rotation.from_euler("x", rng.uniform(-20, 2), degrees=True).as_matrix()
    affine = np.eye(4)
    affine[:3, :3] = tilt @ np.array([[0, 0, pixel_mm], [slice_mm, 0, 0], [0, -pixel_mm, 0]])
    centre_mm = rng.normal(0, [8, spread_mm, height_mm / 30])
    affine[:3, 3] = centre_mm - affine[:3, :3] @ ((np.array(shape) - 1) / 2)
    return Grid(affine, shape)


def m0_look(section: Section, rng: np.random.Generator) -> Look:
    """Mostly as M0 is, with the kidneys among the brightest, and sometimes any way at all."""
    tissues, texture = section.abdomen.tissues, section.abdomen.texture
    wild = rng.random() < 0.25
    level = rng.uniform(0.15, 2.0 if wild else 0.95, CANAL + 1).astype(np.float32)
    level[[Tissue.MUSCLE, Tissue.ARM_MUSCLE]] = level[Tissue.SOFT]
    level[Tissue.ORGAN], level[CANAL] = rng.uniform(0.5, 1.25), rng.uniform(0.3, 2)
    level[[Tissue.BONE, DISC]] = rng.uniform(0.05, 0.8), rng.uniform(0.3, 1.3)
    fat = rng.uniform(0.02, 0.4) if rng.random() < 0.55 else rng.uniform(0.4, 2.5 if wild else 1.6)
    level[_FATTY], level[_EMPTY] = fat, 0
    around, shape = level[tissues], tissues.shape
    if rng.random() < 0.35:  # in a lean person the organs touch
        filled = (tissues == Tissue.VISCERAL_FAT) & (smooth_noise(rng, shape, 9, 9, 9) > -0.7)
        around[filled] = level[rng.choice([BOWEL, Tissue.LIVER, Tissue.SOFT])]
    mottled = smooth_noise(rng, shape, *rng.uniform(2, 6, 3))
    around *= np.exp(mottled * np.where(tissues == BOWEL, rng.uniform(0.1, 0.6), 0.06))
    around *= np.exp(np.sin(texture * rng.uniform(1, 4) + rng.uniform(0, 6)) * rng.uniform(0, 0.35))
    rim = rng.uniform(0.2, 0.8) * (rng.random() < 0.4)
    fatty = ndimage.uniform_filter(np.isin(tissues, _FATTY).astype(np.float32), 2)
    around *= 1 - 4 * rim * fatty * (1 - fatty)
    return Look(around, 1, rng.uniform(0.65, 1.3), rng.choice([fat, rng.uniform(0.2, 1.8)]), rim)


def t1_look(section: Section, rng: np.random.Generator) -> Look:
    """In ms, from 1.5 T to 3 T, and from healthy to little contrast within the kidney."""
    tissues = section.abdomen.tissues
    cortex = rng.uniform(950, 1700)
    level = (cortex * rng.uniform(0.6, 1.2, CANAL + 1)).astype(np.float32)
    fat = rng.uniform(250, 450) if rng.random() < 0.6 else rng.uniform(0, 1.3 * cortex)
    level[_FATTY], level[Tissue.LIVER], level[CANAL], level[_EMPTY] = fat, 0.6 * cortex, 3500, 0
    mottled = smooth_noise(rng, tissues.shape, 2, 2, 2)
    unsteady = np.isin(tissues, [BOWEL, *_FATTY, Tissue.BONE])
    around = level[tissues] * np.exp(mottled * (0.04 + unsteady * np.float32(rng.uniform(0, 0.6))))
    sinus = rng.choice([fat, cortex * rng.uniform(1.4, 2.2)])
    if (masked := rng.random()) < 0.25:  # some software fits only the kidneys
        around[:] = sinus = 0 if masked < 0.15 else cortex
    return Look(around, cortex, cortex * rng.uniform(1.1, 1.45), sinus)


@dataclass(frozen=True, kw_only=True)
class Scan:
    """M0 and a T1 map in one position, with what they truly show."""

    section: Section
    shares: Shares
    m0: Image
    t1_ms: Image
    look: Look
    coil: Pixels
    blur: tuple[float, float, float]


def scan_kidneys(
    section: Section, grid: Grid, rng: np.random.Generator, *, t1_breath_mm: float = 0
) -> Scan:
    shares, look = section.shares(grid), m0_look(section, rng)
    coil = np.exp(rng.uniform(0, 0.3) * smooth_noise(rng, grid.shape, *(110 / grid.spacing_mm)))
    coil *= 1 + rng.uniform(0, 0.08) * smooth_noise(rng, grid.shape, 1, 3, 3)
    blur = (0.0, rng.uniform(0, 0.55), rng.uniform(0, 0.55))
    m0 = ndimage.gaussian_filter(look.render(section, grid, shares), blur) * coil
    moved = section.shares(grid, t1_breath_mm) if t1_breath_mm else shares
    t1 = t1_look(section, rng).render(section, grid, moved, t1_breath_mm)
    t1 *= 1 + rng.uniform(0, 0.06) * rng.standard_normal(grid.shape, np.float32)
    t1 *= 1 + rng.uniform(0, 0.04) * smooth_noise(rng, grid.shape, *(50 / grid.spacing_mm))
    return Scan(
        section=section,
        shares=shares,
        m0=Image(_magnitude(m0, np.exp(rng.uniform(np.log(0.004), np.log(0.06))), rng), grid),
        t1_ms=Image(t1, grid),
        look=look,
        coil=coil,
        blur=blur,
    )


def label_pairs(
    scan: Scan,
    rng: np.random.Generator,
    *,
    signal: float,
    pairs: int = 20,
    breathing_mm: float = 3,
    snr: float = 3.3,
    static: float = 0.1,
) -> tuple[Image, Pixels]:
    """Control and label in turn, and the difference over M0 that each voxel truly has.

    `signal` is that of pure cortex. The medulla has 40% of it. `snr` is one pair's, in cortex.
    """
    grid, look = scan.m0.grid, scan.look
    labelled = replace(look, cortex=1 - signal / static)
    labelled = replace(labelled, medulla=look.medulla * (1 - 0.4 * signal / static))

    def acquire(one: Look, breath_mm: float) -> Pixels:
        image = one.render(scan.section, grid, scan.section.shares(grid, breath_mm), breath_mm)
        return np.asarray(ndimage.gaussian_filter(image, scan.blur) * scan.coil)

    # Breathing is paced, so an image misses the others by a little, and now and then by a breath.
    breaths = breathing_mm * (rng.normal(0, 0.6) + rng.normal(0, 0.5, 2 * pairs))
    breaths += 4 * breathing_mm * (rng.random(2 * pairs) < 0.04)
    frames = [
        _magnitude(static * acquire(one, breath), signal / snr / np.sqrt(2), rng)
        for one, breath in zip([look, labelled] * pairs, breaths, strict=True)
    ]
    still = acquire(look, 0)
    return Image(np.stack(frames), grid), static * (still - acquire(labelled, 0)) / (still + 1e-6)


def _magnitude(image: Pixels, noise: float, rng: np.random.Generator) -> Pixels:
    real, imaginary = np.float32(noise) * rng.standard_normal((2, *image.shape), np.float32)
    return np.asarray(np.hypot(image + real, imaginary), np.float32)
