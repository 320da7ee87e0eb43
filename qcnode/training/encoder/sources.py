"""Slices from a manifest of pictures, or from a folder of DICOM."""

import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image

from qcnode.analyses.metadata.claims import read_claims
from qcnode.analyses.metadata.preprocess import encoder_input
from qcnode.analyses.metadata.rules import Rules
from qcnode.domain.errors import ModelError, UnreadableError
from qcnode.imaging.files import find_files, read_files
from qcnode.imaging.series import assemble
from qcnode.spreadsheets import read_table
from qcnode.training.encoder.slices import CLASSES, Slice, labelled
from qcnode.training.manifest import is_mr, is_open

_FRACTIONS = (0.2, 0.35, 0.5, 0.65, 0.8)
_SPLITS = ("train", "val", "external")
_FAT = dict.fromkeys(("1", "yes", "true"), "suppressed") | dict.fromkeys(
    ("0", "no", "false"), "bright"
)
_NO_LABEL = {"", "oblique", "unknown", "na", "n/a"}


def read_slices(source: Path, rules: Rules) -> dict[str, list[Slice]]:
    """By split: `train`, `tune` and `test`, which halve val by person, and `external`."""
    splits: dict[str, list[Slice]] = defaultdict(list)
    sides: dict[str, bool] = {}
    for split, one in _from_dicom(source, rules) if source.is_dir() else _from_manifest(source):
        number = zlib.crc32(one.person.encode())
        split = split or ("val" if number // 2 % 4 == 0 else "train")
        if sides.setdefault(one.person, split == "train") != (split == "train"):
            raise ModelError(f"{source}: the group {one.person} is both trained on and held out")
        splits[("tune", "test")[number % 2] if split == "val" else split].append(one)
    if not splits:
        raise ModelError(f"{source} holds no slices")
    return splits


def _from_manifest(manifest: Path) -> Iterator[tuple[str, Slice]]:
    for row in read_table(manifest, {"file", "group"}):
        try:
            split = row.get("split", "").lower()
            if split and split not in _SPLITS:
                raise ValueError(f'the split "{split}" is none of {", ".join(_SPLITS)}')
            if is_open(row) or split in _SPLITS[1:]:
                yield split, _slice(manifest.parent, row)
        except (ValueError, OSError) as error:
            raise row.fault(error) from None


def _slice(folder: Path, row: dict[str, str]) -> Slice:
    with Image.open(folder / row["file"].replace("\\", "/")) as picture:
        pixels = np.asarray(picture.convert("F"))
    foreign = not is_mr(row)
    fat = row.get("fat_suppressed", "").lower().removesuffix(".0")
    words = row | {"fat": _FAT.get(fat, fat)}
    source = row.get("source", "")
    return Slice(
        image=encoder_input(pixels).astype(np.float16),
        source=source,
        person=row["group"],
        series=f"{source}/{row['group']}/{row.get('series_id') or row['file']}",
        labels={head: "" if foreign else _label(head, words.get(head, "")) for head in CLASSES},
        foreign=foreign,
    )


def _label(head: str, word: str) -> str:
    known = {name.lower(): name for name in CLASSES[head]} | dict.fromkeys(_NO_LABEL, "")
    if word.lower() not in known:
        raise ValueError(f'the {head} "{word}" is none of {", ".join(CLASSES[head])}')
    return known[word.lower()]


def _from_dicom(folder: Path, rules: Rules) -> Iterator[tuple[str, Slice]]:
    """Labelled by what their headers claim, unless those contradict themselves."""
    for series in map(assemble, read_files(find_files([folder]))[0]):
        for number, stack in enumerate(series.stacks):
            if series.is_localizer or not stack.acquisition.magnitude:
                continue
            volume, (row_mm, column_mm, _) = stack.typical_volume, stack.geometry.spacing_mm
            claims = read_claims(rules, stack.acquisition, volume.b_value)
            trusted = {} if claims.contradiction else claims.by_head
            labels = labelled(
                **{head: claim.label or "" for head, claim in trusted.items() if claim},
                plane=stack.geometry.plane,
                fat="suppressed" if claims.fat_suppressed else "bright",
            )
            for index in sorted({int(fraction * len(volume.slices)) for fraction in _FRACTIONS}):
                with suppress(UnreadableError):
                    yield (
                        "",
                        Slice(
                            image=encoder_input(volume.slices[index](), row_mm / column_mm).astype(
                                np.float16
                            ),
                            source=series.scanner,
                            person=series.subject.patient_id or series.subject.study_uid,
                            series=f"{series.uid}/{number}",
                            labels=labels,
                        ),
                    )
