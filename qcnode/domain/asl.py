"""The images of a perfusion measurement by arterial spin labelling."""

from collections.abc import Sequence
from dataclasses import dataclass

from qcnode.domain.errors import UnreadableError
from qcnode.domain.grid import Image
from qcnode.domain.labelling import Labelling, Role


@dataclass(frozen=True, kw_only=True)
class Examination:
    m0: Image
    t1_ms: Image
    images: Image
    """As [volume, slice, row, column]: whole pairs, or else differences."""
    roles: tuple[Role, ...]
    labelling: Labelling
    field_t: float | None
    m0_repetition_s: float | None = None
    later_s: tuple[float, ...] | None = None
    """What each slice adds to the delay."""


def usable_volumes(roles: Sequence[Role | None]) -> list[int]:
    """Whole pairs if there are any, and else the differences."""
    controls, labels, unmarked, differences = (
        [index for index, role in enumerate(roles) if role is one]
        for one in (Role.CONTROL, Role.LABEL, Role.UNMARKED, Role.DIFFERENCE)
    )
    marked = sorted(index for pair in zip(controls, labels, strict=False) for index in pair)
    if usable := marked or unmarked[: len(unmarked) // 2 * 2] or differences:
        return usable
    raise UnreadableError("there is no pair of control and label, and no difference image")
