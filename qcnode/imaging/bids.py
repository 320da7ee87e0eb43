"""An ASL examination from NIfTI files with the sidecars of BIDS."""

from pathlib import Path
from typing import Annotated, TypeVar

import numpy as np
import pydantic
from pydantic import BaseModel, BeforeValidator, Field
from pydantic.alias_generators import to_pascal

from qcnode.domain.asl import Examination, usable_volumes
from qcnode.domain.errors import UnreadableError
from qcnode.domain.grid import Image
from qcnode.domain.labelling import Labelling, Role, Scheme
from qcnode.domain.vocabulary import Plane
from qcnode.imaging.nifti import read_nifti, stem

_SCHEMES = {"PCASL": Scheme.PCASL, "CASL": Scheme.PCASL, "PASL": Scheme.FAIR, "FAIR": Scheme.FAIR}
_UNUSED = ("cbf", "norf", "n/a")

Numbers = Annotated[
    list[float], BeforeValidator(lambda one: one if isinstance(one, list) else [one])
]
S = TypeVar("S", bound=BaseModel)


class _M0Sidecar(BaseModel, alias_generator=to_pascal, allow_inf_nan=False):
    repetition_time_preparation: Numbers = Field(default_factory=list)
    repetition_time: Numbers = Field(default_factory=list)


class _AslSidecar(BaseModel, alias_generator=to_pascal, allow_inf_nan=False):
    arterial_spin_labeling_type: str
    post_labeling_delay: Numbers
    labeling_duration: Numbers = Field(default_factory=list)
    bolus_cut_off_delay_time: Numbers = Field(default_factory=list)
    labeling_efficiency: float | None = None
    background_suppression: bool | None = None
    background_suppression_number_pulses: int | None = Field(None, ge=0)
    magnetic_field_strength: float | None = Field(None, gt=0)
    slice_timing: list[float] = Field(default_factory=list)


def read_examination(m0: Path, t1: Path, asl: Path, transit_s: float | None = None) -> Examination:
    images, reference = read_nifti(asl), read_nifti(m0).averaged()
    voxels = images.voxels.reshape(-1, *images.grid.shape)
    roles = _context(asl.with_name(f"{stem(asl).removesuffix('asl')}aslcontext.tsv"), len(voxels))
    used, sidecar = usable_volumes(roles), _sidecar(asl, _AslSidecar)
    if sidecar.slice_timing and len(sidecar.slice_timing) != images.grid.shape[0]:
        raise UnreadableError(f"{_beside(asl)}: SliceTiming needs one time for each slice")
    if (t1_ms := read_nifti(t1)).voxels.ndim > 3:
        raise UnreadableError(f"{t1} holds several volumes, so it is no T1 map")
    if (
        reference.grid.geometry.plane is not Plane.CORONAL
        and min(reference.grid.shape) == reference.grid.shape[0]
    ):
        raise UnreadableError(
            f"by its geometry {m0} is not coronal, and the networks know nothing else"
        )
    relaxation = _sidecar(m0, _M0Sidecar) if _beside(m0).exists() else _M0Sidecar()
    return Examination(
        m0=reference,
        t1_ms=t1_ms,
        images=Image(voxels[used], images.grid),
        roles=tuple(role for index in used if (role := roles[index])),
        labelling=_labelling(_beside(asl), sidecar, used, transit_s),
        field_t=sidecar.magnetic_field_strength,
        m0_repetition_s=min(
            relaxation.repetition_time_preparation or relaxation.repetition_time, default=None
        ),
        later_s=tuple(np.subtract(sidecar.slice_timing, min(sidecar.slice_timing, default=0)))
        or None,
    )


def _beside(image: Path) -> Path:
    return image.with_name(f"{stem(image)}.json")


def _text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except OSError as error:
        raise UnreadableError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UnreadableError(f"{path} is not UTF-8 text: save it again as UTF-8") from None


def _sidecar(image: Path, form: type[S]) -> S:
    try:
        return form.model_validate_json(_text(_beside(image)))
    except pydantic.ValidationError as error:
        problem = error.errors()[0]
        place = "".join(f"{name}: " for name in problem["loc"][:1])
        raise UnreadableError(f"{_beside(image)}: {place}{problem['msg']}") from None


def _context(path: Path, count: int) -> list[Role | None]:
    words = [word for line in _text(path).lower().splitlines() if (word := line.strip(' \t",;'))]
    words = words[words.index("volume_type") + 1 :] if "volume_type" in words else words
    if strange := [word for word in words if word not in (*list(Role)[:4], *_UNUSED)]:
        raise UnreadableError(
            f'{path}: "{strange[0]}" is none of control, label, deltam and m0scan'
        )
    if len(words) != count:
        raise UnreadableError(f"{path} lists {len(words)} volumes, and the image has {count}")
    return [None if word in _UNUSED else Role(word) for word in words]


def _labelling(
    path: Path, sidecar: _AslSidecar, used: list[int], transit_s: float | None
) -> Labelling:
    def single(name: str, values: list[float]) -> float:
        distinct = {values[index] for index in used} if len(values) > max(used) else set(values)
        if len(distinct) != 1:
            raise UnreadableError(f"{name} must be there, and the same for every pair")
        return distinct.pop()

    try:
        if not (scheme := _SCHEMES.get(sidecar.arterial_spin_labeling_type.upper())):
            raise UnreadableError("ArterialSpinLabelingType is neither PCASL nor PASL")
        unsuppressed = sidecar.background_suppression is False
        return Labelling(
            scheme=scheme,
            duration_s=single("LabelingDuration", sidecar.labeling_duration)
            if scheme is Scheme.PCASL
            else single("BolusCutOffDelayTime", sidecar.bolus_cut_off_delay_time[:1]),
            delay_s=single("PostLabelingDelay", sidecar.post_labeling_delay),
            suppression_pulses=0 if unsuppressed else sidecar.background_suppression_number_pulses,
            efficiency=sidecar.labeling_efficiency,
            transit_s=transit_s,
        )
    except UnreadableError as error:
        raise UnreadableError(f"{path}: {error}") from None
