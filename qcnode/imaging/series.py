"""From the objects of one series to a Series."""

from collections.abc import Sequence

import numpy as np

from qcnode.domain.errors import UnreadableError
from qcnode.domain.grouping import grouped
from qcnode.domain.series import Reference, Series
from qcnode.domain.stack import Stack
from qcnode.imaging.frames import Frame
from qcnode.imaging.instance import Instance
from qcnode.imaging.stacks import build_stacks


def assemble(instances: Sequence[Instance]) -> Series:
    """Give them in the order of arrival: of two with one UID, the later sound one counts."""
    copies = grouped(instances, lambda instance: instance.uid)
    current = [min(reversed(same), key=lambda one: one.damage is not None) for same in copies]
    images = [instance for instance in current if not instance.skipped_because]
    latest = (images or current)[-1]
    frames = [frame for image in images for frame in image.frames]
    stacks = build_stacks(frames, latest.series_uid, latest.frame_of_reference) if frames else []
    return Series(
        uid=latest.series_uid,
        subject=latest.subject,
        number=latest.series_number,
        description=latest.description,
        scanner=latest.scanner,
        software=latest.software,
        stacks=tuple(stacks),
        images=tuple(
            Reference(series_uid=one.series_uid, class_uid=one.class_uid, instance_uid=one.uid)
            for one in sorted(images, key=lambda image: image.uid)
        ),
        skipped_because=None if images else latest.skipped_because,
        damaged=tuple(image.damage for image in images if image.damage),
        conflicts=sum(_conflict(same) for same in copies if len(same) > 1),
        patient_ids=frozenset(image.subject.patient_id for image in images),
        seems_incomplete=any(_has_gaps(stack, frames[0]) for stack in stacks),
    )


def _has_gaps(stack: Stack, frame: Frame) -> bool:
    geometry = stack.geometry
    every_other = abs(geometry.spacing_mm[2] / frame.slice_mm - 2) < 0.01  # half of an interleave
    return bool(geometry.missing_slices or stack.short_by or every_other)


def _conflict(copies: Sequence[Instance]) -> bool:
    """A copy in another transfer syntax differs in its bytes, and is no conflict."""
    sound = [copy for copy in copies if not copy.damage]
    return any(not _same_image(sound[-1], earlier) for earlier in sound[:-1])


def _same_image(one: Instance, other: Instance) -> bool:
    if one.subject != other.subject or len(one.frames) != len(other.frames):
        return False
    try:
        return all(
            (a.acquisition, a.corner_mm) == (b.acquisition, b.corner_mm)
            and np.array_equal(a.read(), b.read())
            for a, b in zip(one.frames, other.frames, strict=True)
        )
    except UnreadableError:
        return False
