"""Real people's tissue maps, and new bodies made by varying them."""

import csv
from dataclasses import replace
from pathlib import Path

import nibabel
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from qcnode.simulation.body import Body, Tissue, smooth_noise, soften

_SLICE_MM = 3.0
_ROWS, _COLUMNS = 136, 184
_FAT_NOT_SEPARATED = 11


def read_torsos(folder: Path) -> dict[str, Body]:
    """The openly licensed maps of a folder's `manifest.csv` that have a CT, by person."""
    with (folder / "manifest.csv").open(newline="", encoding="utf-8-sig") as file:
        rows = [row for row in csv.DictReader(file) if row["licence_class"] == "open"]
    cts = {row["id"]: folder / row["path"] for row in rows if row["kind"] == "ct"}
    torsos = {}
    for row in rows:
        if row["kind"] == "anatomy" and row["id"] in cts:
            tissues, slice_mm = read_volume(folder / row["path"])
            hip, dome = row["hip_slice"], row["liver_dome_slice"]
            texture = np.clip((read_volume(cts[row["id"]])[0] - 70) / 90, -1, 1.5)
            torsos[row["id"]] = Body(
                tissues=tissues.astype(np.uint8),
                texture=texture.astype(np.float16),
                spacing_mm=(_SLICE_MM, 3.0, 3.0),
                knee_mm=None,
                hip_mm=int(hip) * slice_mm if hip else None,
                dome_mm=(int(dome) + 0.5) * slice_mm if dome else None,
            )
    return torsos


def read_legs(path: Path) -> Body:
    """A map from the hips to below the knees in which bone and deep fat share a label."""
    tissues = read_volume(path)[0].astype(np.uint8)
    deep = tissues == _FAT_NOT_SEPARATED
    tissues[deep] = Tissue.OTHER_FAT
    tissues[deep & ndimage.binary_dilation(soften(deep, 5) > 0.9, iterations=3)] = Tissue.BONE
    muscle = (tissues == Tissue.MUSCLE).sum(axis=(1, 2))
    return Body(
        tissues=tissues,
        spacing_mm=(_SLICE_MM, 3.0, 3.0),
        knee_mm=float(muscle[: len(muscle) // 3].argmin()) * _SLICE_MM,
        hip_mm=len(tissues) * _SLICE_MM,
        dome_mm=None,
    )


def read_volume(path: Path) -> tuple[NDArray[np.int16], float]:
    """A RAS NIfTI file in a body's index order and 3 mm slices, with its own slice spacing."""
    image = nibabel.Nifti1Image.from_filename(path)
    voxels = np.asarray(image.dataobj, np.int16).T[:, ::-1, ::-1]
    slice_mm = float(image.header["pixdim"][3])
    nearest = np.rint(np.arange(0, (len(voxels) - 0.5) * slice_mm, _SLICE_MM) / slice_mm)
    return voxels[nearest.astype(int)], slice_mm


def padded(body: Body) -> Body:
    """In the middle of a field with room for more fat and for arms."""
    spare = [0, _ROWS - body.tissues.shape[1], _COLUMNS - body.tissues.shape[2]]
    margins = [(room // 2, room - room // 2) for room in spare]
    texture = None if body.texture is None else np.pad(body.texture, margins)
    return replace(body, tissues=np.pad(body.tissues, margins), texture=texture)


def with_flanks(body: Body, rng: np.random.Generator) -> Body:
    """Pad the map, and round off with fat the sides that its edge had cut flat."""
    whole = padded(body)
    first = (_COLUMNS - body.tissues.shape[2]) // 2
    rows, columns = np.arange(_ROWS)[:, None], np.arange(_COLUMNS)
    for edge in (first, first + body.tissues.shape[2] - 1):
        cut = whole.tissues[:, :, edge] != Tissue.AIR
        half = ndimage.gaussian_filter1d(cut.sum(axis=1) / 2, 2)[:, None, None] + 1e-3
        middle = (cut @ rows / np.maximum(cut.sum(axis=1, keepdims=True), 1))[:, :, None]
        bulge = half * rng.uniform(0.25, 0.45) * (1 - ((rows - middle) / half) ** 2)
        beyond = (edge - columns) if edge == first else (columns - edge)
        whole.tissues[(beyond > 0) & (beyond < bulge) & cut[:, :, None]] = Tissue.SUBCUTANEOUS_FAT
    return whole


def with_other_fat(body: Body, rng: np.random.Generator) -> Body:
    """Thicken or thin the subcutaneous, visceral and intermuscular fat, each on its own."""
    tissues = body.tissues.copy()
    air = tissues == Tissue.AIR
    level = rng.uniform(0.1, 0.75) + 0.07 * smooth_noise(rng, tissues.shape, 60, 50, 50)
    inside = soften(~air, 13) > np.clip(level, 0.03, 0.9)
    tissues[inside & air] = Tissue.SUBCUTANEOUS_FAT
    spare = (tissues == Tissue.SUBCUTANEOUS_FAT) & (soften(~air & (tissues > 1), 5) == 0)
    tissues[spare & ~inside] = Tissue.AIR

    for fat in (Tissue.VISCERAL_FAT, Tissue.OTHER_FAT):
        around, share = soften(body.tissues == fat, 3), rng.uniform(0.25, 0.75)
        if share < 0.45:
            tissues[body.mask(Tissue.SOFT, Tissue.MUSCLE) & (around > share)] = fat
        elif share > 0.55:
            tissues[(tissues == fat) & (around < share)] = Tissue.SOFT
    return replace(body, tissues=tissues)


def resized(body: Body, rng: np.random.Generator) -> Body:
    height, girth = rng.uniform(0.9, 1.1), rng.uniform(0.88, 1.08)
    up, back, left = body.spacing_mm
    return replace(
        _moved(body, scale=height),
        spacing_mm=(up * height, back * girth * rng.uniform(0.92, 1.08), left * girth),
    )


def with_legs(torso: Body, donor: Body) -> Body:
    """Continue a torso that reaches below its hips with the legs of another body."""
    assert torso.hip_mm is not None and donor.hip_mm is not None and donor.knee_mm is not None
    count = round((donor.hip_mm - torso.hip_mm) / donor.spacing_mm[0])
    legs = _fitted(donor.tissues[:count][::-1], torso.tissues[0])[::-1]
    slice_mm = torso.spacing_mm[0]
    return replace(
        _moved(torso, shift_mm=count * slice_mm),
        tissues=np.concatenate([legs, torso.tissues]),
        texture=None
        if torso.texture is None
        else np.pad(torso.texture, [(count, 0), (0, 0), (0, 0)]),
        knee_mm=donor.knee_mm / donor.spacing_mm[0] * slice_mm,
    )


def with_chest(torso: Body, donor: Body) -> Body:
    """Continue a torso that reaches above its liver with the chest of another body."""
    assert torso.dome_mm is not None and donor.dome_mm is not None
    above_dome_mm = torso.axes[0].ends_mm[1] - torso.dome_mm
    chest = donor.tissues[round((donor.dome_mm + above_dome_mm) / donor.spacing_mm[0]) :]
    if not len(chest):
        return torso
    grown = [(0, len(chest)), (0, 0), (0, 0)]
    return replace(
        torso,
        tissues=np.concatenate([torso.tissues, _fitted(chest, torso.tissues[-1])]),
        texture=None if torso.texture is None else np.pad(torso.texture, grown),
    )


def _moved(body: Body, *, scale: float = 1, shift_mm: float = 0) -> Body:
    knee, hip, dome = (
        None if height is None else height * scale + shift_mm
        for height in (body.knee_mm, body.hip_mm, body.dome_mm)
    )
    return replace(body, knee_mm=knee, hip_mm=hip, dome_mm=dome)


def _fitted(part: NDArray[np.uint8], joint: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Stretch `part` so that the outline of its first slice spans that of `joint`."""
    for axis in (0, 1):
        have, want = (np.flatnonzero(one.any(axis=1 - axis))[[0, -1]] for one in (part[0], joint))
        source = have[0] + (np.arange(joint.shape[axis]) - want[0]) * np.ptp(have) / np.ptp(want)
        part = part.take(np.rint(source).astype(int), axis=axis + 1, mode="clip")
    return part
