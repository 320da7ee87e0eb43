"""Checks that a series arrived whole and in one piece."""

from collections.abc import Iterator

import numpy as np

from qcnode.domain.results import Fault, Finding
from qcnode.domain.series import Series
from qcnode.domain.vocabulary import Severity


def check_images(series: Series) -> Iterator[Finding]:
    if series.damaged:
        message = f"{_count(len(series.damaged), 'image')} could not be used: {series.damaged[0]}."
        yield Finding(Fault.UNREADABLE_IMAGE, Severity.ERROR, message)
    if series.conflicts:
        message = (
            f"{_count(series.conflicts, 'image')} came again under the same UID with other "
            "content. The later copy was analysed."
        )
        yield Finding(Fault.CONFLICTING_IMAGE, Severity.WARNING, message)
    if len(series.patient_ids) > 1:
        message = (
            f"The images of this series carry {len(series.patient_ids)} different patient IDs."
        )
        yield Finding(Fault.MIXED_PATIENTS, Severity.ERROR, message)


def check_geometry(series: Series) -> Iterator[Finding]:
    severity = Severity.INFO if series.is_localizer else Severity.WARNING
    missing = doubled = 0
    uneven = False
    for stack in series.stacks:
        geometry = stack.geometry
        if stack.short_by > geometry.shape[2]:  # too little of a volume to be one
            doubled += geometry.shape[2] * len(stack.volumes)
        elif absent := max(geometry.missing_slices, stack.short_by):
            missing += absent * len(stack.volumes)
        elif not np.allclose(geometry.steps_mm, geometry.spacing_mm[2], rtol=0.1):
            uneven = True
    if missing:
        message = f"Judged by the positions of the others, it lacks {_count(missing, 'slice')}."
        yield Finding(Fault.MISSING_SLICES, severity, message)
    if doubled:
        message = (
            f"It has {_count(doubled, 'extra slice')} at positions already filled: "
            "doubled, or the start of a volume that never came."
        )
        yield Finding(Fault.DOUBLED_SLICES, severity, message)
    if uneven:
        yield Finding(Fault.UNEVEN_SPACING, Severity.INFO, "The slices are unevenly spaced.")


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
