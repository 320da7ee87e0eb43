"""Sorting a series' frames into stacks."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import pairwise

import numpy as np
from pydicom.valuerep import DT

from qcnode.domain.grouping import grouped
from qcnode.domain.stack import Geometry, Stack, Volume
from qcnode.imaging.dixon import channels_by_echo
from qcnode.imaging.frames import Frame

Placed = list[tuple[int, Frame]]
"""Frames, each with the rank of its position along the normal."""

_SAME_POSITION_MM = 0.1
_SAME_DIRECTION = 0.01


def build_stacks(frames: Sequence[Frame], series_uid: str, frame_of_reference: str) -> list[Stack]:
    stacks = []
    for parallel in _parallel(sorted(frames, key=lambda frame: frame.order)):
        for block in _blocks(parallel):
            kinds = [
                echo for kind in _apart(_placed(block), _kind) for echo in _apart(kind, _echo(kind))
            ]
            built = [_stacks(kind, series_uid, frame_of_reference) for kind in kinds]
            channels = channels_by_echo([kind[0].acquisition for kind in built])
            for index, of_kind in enumerate(built):
                for stack in of_kind:
                    named = replace(stack.acquisition, dixon=channels[index]) if channels else None
                    stacks.append(replace(stack, acquisition=named or stack.acquisition))
    return stacks


def _parallel(frames: Sequence[Frame]) -> list[list[Frame]]:
    """By matrix, pixel size and orientation. Scanners round the last differently in each slice."""
    seen: list[tuple[float, ...]] = []
    alike: dict[tuple[float, ...], int] = {}

    def key(frame: Frame) -> Hashable:
        look = (*frame.orientation, *frame.pixel_mm)
        if look not in alike:
            near = np.abs(np.reshape(seen, (-1, 8)) - look).max(axis=1) < _SAME_DIRECTION
            alike[look] = int(near.argmax()) if near.any() else len(seen)
            if not near.any():
                seen.append(look)
        return frame.rows, frame.columns, alike[look]

    return grouped(frames, key)


def _heights(frames: Sequence[Frame], like: Frame) -> list[float]:
    normal = np.cross(like.orientation[:3], like.orientation[3:])
    return list((np.array([frame.corner_mm for frame in frames]) @ normal).tolist())


def _blocks(frames: list[Frame]) -> list[list[Frame]]:
    """Stations within one series: acquisitions whose ends overlap, and no more than their ends."""
    blocks = grouped(frames, lambda frame: frame.block)
    if len(blocks) == 1 or min(map(len, blocks)) < 3:
        return [frames]
    spans = sorted((min(h), max(h)) for h in (_heights(block, frames[0]) for block in blocks))
    overlaps = [
        (top - low) / max(top - bottom, 1e-6) for (bottom, top), (low, _) in pairwise(spans)
    ]
    return blocks if -1e-3 < max(overlaps) < 0.5 and all(a < b for a, b in spans) else [frames]


def _placed(frames: list[Frame]) -> Placed:
    heights = np.array(_heights(frames, frames[0]))
    order = heights.argsort()
    ranks = np.zeros(len(frames), int)
    ranks[order[1:]] = np.cumsum(np.diff(heights[order]) > _SAME_POSITION_MM)
    return list(zip(ranks.tolist(), frames, strict=True))


def _apart(placed: Placed, key: Callable[[Frame], Hashable]) -> list[Placed]:
    """Split by `key` only if it tells apart frames of one position. Else it varies by slice."""
    if len({(rank, key(frame)) for rank, frame in placed}) == len({rank for rank, _ in placed}):
        return [placed]
    return grouped(placed, lambda item: key(item[1]))


def _kind(frame: Frame) -> Hashable:
    return frame.acquisition.image_type, frame.acquisition.magnitude, frame.acquisition.dixon


def _echo(placed: Placed) -> Callable[[Frame], Hashable]:
    """Echo times within a few percent of the next are one echo: single-shot scans vary so."""
    times = sorted({frame.acquisition.echo_ms or 0 for _, frame in placed})
    breaks = np.cumsum([0, *(later > 1.03 * earlier for earlier, later in pairwise(times))])
    echo = dict(zip(times, breaks.tolist(), strict=True))
    return lambda frame: (frame.echo_number, echo[frame.acquisition.echo_ms or 0])


def _stacks(placed: Placed, series_uid: str, frame_of_reference: str) -> list[Stack]:
    """The nth frame at each position makes the nth volume. The fullest stack comes first."""
    volumes: list[Placed] = []
    for weighting in _apart(placed, lambda frame: (frame.b_value, frame.acquisition.asl_role)):
        positions = sorted(grouped(weighting, lambda item: item[0]), key=lambda at: at[0][0])
        for repeat in range(max(map(len, positions))):
            volumes.append([at[repeat] for at in positions if repeat < len(at)])

    alike = grouped(volumes, lambda volume: tuple(rank for rank, _ in volume))
    alike.sort(key=lambda group: -len(group[0]))
    stacks = []
    for group in alike:
        frames = [frame for _, frame in group[0]]
        stacks.append(
            Stack(
                series_uid=series_uid,
                acquisition=frames[len(frames) // 2].acquisition,
                geometry=_geometry(frames),
                volumes=tuple(
                    Volume(
                        slices=tuple(frame.read for _, frame in volume),
                        b_value=volume[0][1].b_value,
                        role=volume[0][1].acquisition.asl_role,
                        delay_ms=volume[0][1].acquisition.inversion_ms,
                    )
                    for volume in group
                ),
                acquired=_time(min(frame.acquired for frame in frames)),
                frame_of_reference=frame_of_reference,
                short_by=len(alike[0][0]) - len(frames),
            )
        )
    return stacks


def _geometry(frames: Sequence[Frame]) -> Geometry:
    first = frames[0]
    steps = np.sort(np.diff(_heights(frames, first)))
    a, b, c, d, e, f = first.orientation
    return Geometry(
        rows=first.rows,
        columns=first.columns,
        # The lower median, since gaps only ever lengthen a step.
        spacing_mm=(
            *first.pixel_mm,
            float(steps[(len(steps) - 1) // 2]) if len(steps) else first.slice_mm,
        ),
        along_row=(a, b, c),
        along_column=(d, e, f),
        corners_mm=tuple(frame.corner_mm for frame in frames),
        placed=first.placed,
    )


def _time(text: str) -> datetime | None:
    try:
        return DT(text.replace(":", "")).replace(tzinfo=None) if text else None
    except ValueError:
        return None
