"""Dixon studies that come as two NIfTI files, whose names say which channel each is."""

import re
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from qcnode.domain.errors import UnreadableError
from qcnode.domain.grid import AXIAL
from qcnode.domain.grouping import grouped
from qcnode.domain.identity import derived_uid
from qcnode.domain.series import Series, Subject
from qcnode.domain.stack import Acquisition, Stack, Volume
from qcnode.domain.vocabulary import Contrast
from qcnode.imaging.nifti import read_nifti, stem

_WORDS = {
    Contrast.DIXON_W: "water|wat|w",
    Contrast.DIXON_F: "fat|f",
    Contrast.DIXON_IP: "in[_-]?phase|inp|ip|in",
    Contrast.DIXON_OP: "(?:opp(?:osed)?|out(?:[_-]?of)?)[_-]?phase|opposed|opp|out|op",
}
_CHANNEL = re.compile(
    "(.*)(?<![a-z])(?:{})(?![a-z])(.*)".format("|".join(f"({words})" for words in _WORDS.values()))
)


def nifti_studies(paths: Iterable[Path]) -> list[list[Path]]:
    """Files belong together when their paths differ in nothing but the channel."""
    return grouped(paths, lambda path: _named(path)[0])


def read_channel(path: Path, study: Sequence[Path]) -> Series:
    name, channel = _named(path)
    if channel is None:
        raise UnreadableError("its name says none of water, fat, in and opp")
    image = read_nifti(path).turned(AXIAL)
    if image.voxels.ndim > 3:
        raise UnreadableError("it holds several volumes")
    uid = derived_uid(path.absolute())
    stack = Stack(
        series_uid=uid,
        acquisition=Acquisition(dixon=channel),
        geometry=image.grid.geometry,
        volumes=(Volume(slices=tuple(partial(np.array, one) for one in image.voxels)),),
    )
    return Series(
        uid=uid,
        subject=Subject(study_uid=derived_uid(name.absolute()), study_description=name.name),
        number=study.index(path) + 1,
        description=stem(path),
        stacks=(stack,),
    )


def _named(path: Path) -> tuple[Path, Contrast | None]:
    """Its path without the last word that names a channel, and that channel."""
    match = _CHANNEL.fullmatch(stem(path).lower())
    if match is None:
        return path, None
    before, *words, after = match.groups()
    channel = next(channel for channel, word in zip(_WORDS, words, strict=True) if word)
    return path.parent / (before + after).strip("_-. "), channel
