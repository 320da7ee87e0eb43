"""Which of a study's stacks make a renal ASL examination, and with what timing."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import datetime

import numpy as np

from qcnode.domain.asl import Examination, usable_volumes
from qcnode.domain.errors import QcnodeError, UnreadableError
from qcnode.domain.grid import Grid, Image
from qcnode.domain.labelling import Labelling, Role
from qcnode.domain.results import Fault
from qcnode.domain.stack import Stack, Volume
from qcnode.domain.vocabulary import Plane
from qcnode.settings.analysis import AslProtocol

LABELLED = (Role.CONTROL, Role.LABEL, Role.UNMARKED, Role.DIFFERENCE)
_SAME_PLACE_MM = 1.0


class Obstacle(QcnodeError):  # noqa: N818
    def __init__(self, why: str, fault: Fault = Fault.NOT_MEASURED) -> None:
        super().__init__(why)
        self.fault = fault


@dataclass(frozen=True)
class Choice:
    labelled: Stack
    m0: Stack
    examination: Examination


def having(stacks: Sequence[Stack], *roles: Role) -> list[Stack]:
    """The latest last."""
    found = [one for one in stacks if any(volume.role in roles for volume in one.volumes)]
    return sorted(found, key=lambda one: one.acquired or datetime.min)


def choose(stacks: Sequence[Stack], protocols: Sequence[AslProtocol]) -> Choice:
    """The latest run, with pairs rather than their subtraction, and the M0 nearest to it."""
    labelled = (having(stacks, *LABELLED[:3]) or having(stacks, Role.DIFFERENCE))[-1]
    if labelled.geometry.plane is not Plane.CORONAL:
        raise Obstacle("the networks know only coronal slices")
    stacks = [one for one in stacks if one.frame_of_reference == labelled.frame_of_reference]
    labelling = _labelling(labelled, protocols)
    volumes = _run(labelled, stacks)
    own = [one for one in labelled.volumes if one.role is Role.M0]
    if volumes[0].role is Role.UNMARKED and len(volumes) % 2:  # Siemens puts M0 first
        own, volumes = volumes[:1], volumes[1:]
    m0 = labelled if own else _nearest(having(stacks, Role.M0), labelled, "M0")
    maps = [one for one in having(stacks, Role.T1_MAP) if len(one.volumes) == 1]
    t1 = _nearest(maps, labelled, "T1 map")
    if any(one.geometry.missing_slices for one in (labelled, m0, t1)):
        raise Obstacle("slices are missing")
    try:
        volumes = [volumes[index] for index in usable_volumes([one.role for one in volumes])]
    except UnreadableError as error:
        raise Obstacle(str(error)) from None

    def image(stack: Stack, chosen: Sequence[Volume]) -> Image:
        return Image(np.stack([one.load() for one in chosen]), Grid.of(stack.geometry))

    repetition_ms = m0.acquisition.repetition_ms
    examination = Examination(
        m0=image(m0, own or [one for one in m0.volumes if one.role is Role.M0]).averaged(),
        t1_ms=image(t1, t1.volumes).averaged(),
        images=image(labelled, volumes),
        roles=tuple(one.role for one in volumes if one.role),
        labelling=labelling,
        field_t=labelled.acquisition.field_t,
        m0_repetition_s=repetition_ms and repetition_ms / 1000,
        later_s=tuple(labelling.slice_s * index for index in range(labelled.geometry.shape[2])),
    )
    return Choice(labelled, m0, examination)


def _run(labelled: Stack, stacks: Sequence[Stack]) -> list[Volume]:
    """Controls and labels may be two series, and a classic export makes one of each image."""
    roles = {one.role for one in labelled.volumes}
    parts = [labelled]
    if len(labelled.volumes) == 1 or roles in ({Role.CONTROL}, {Role.LABEL}):
        parts = [
            one
            for one in having(stacks, *(LABELLED[3:] if Role.DIFFERENCE in roles else LABELLED[:3]))
            if one.geometry.shape == labelled.geometry.shape
            and np.allclose(
                one.geometry.bounds_mm, labelled.geometry.bounds_mm, atol=_SAME_PLACE_MM
            )
            and (one.acquisition.inversion_ms, one.acquisition.labelling)
            == (labelled.acquisition.inversion_ms, labelled.acquisition.labelling)
        ]
    return [volume for one in parts for volume in one.volumes if volume.role in LABELLED]


def _nearest(stacks: Sequence[Stack], to: Stack, name: str) -> Stack:
    coronal = [one for one in stacks if one.geometry.plane is Plane.CORONAL]
    if not coronal:
        raise Obstacle(f"the study has no coronal {name}")
    at = to.acquired or datetime.min
    return min(coronal[::-1], key=lambda one: abs((one.acquired or datetime.min) - at))


def _labelling(stack: Stack, protocols: Sequence[AslProtocol]) -> Labelling:
    """What a matching setting gives overrules the header."""
    acquisition = stack.acquisition
    if len({one.delay_ms for one in stack.volumes if one.role in LABELLED}) > 1:
        raise Obstacle("it has several delays, and only a single delay can be quantified")
    names = f"{acquisition.description}\n{acquisition.protocol}".casefold()
    setting = next((one for one in protocols if one.match.casefold() in names), None)
    values = asdict(acquisition.labelling) if acquisition.labelling else {}
    values |= setting.model_dump(exclude={"match"}, exclude_none=True) if setting else {}
    if missing := [key for key in ("scheme", "duration_s", "delay_s") if key not in values]:
        raise Obstacle(
            "its timing cannot be read from the header. In the settings, give a "
            f'[[renal.protocols]] table with match = "{acquisition.description}" '
            f"and {', '.join(missing)}",
            Fault.UNKNOWN_TIMING,
        )
    try:
        return Labelling(**values)
    except UnreadableError as error:
        raise Obstacle(str(error), Fault.UNKNOWN_TIMING) from None
