"""Objects that come by another way than the DICOM port: uploads, STOW-RS and retrievals."""

import io
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from pydicom import Dataset

from qcnode.domain.errors import UnreadableError
from qcnode.domain.location import Location
from qcnode.domain.series import Reference
from qcnode.imaging.archives import unpack
from qcnode.imaging.instance import read_instance
from qcnode.store.spool import Spool


@dataclass
class Taken:
    stored: list[Reference] = field(default_factory=list)
    refused: list[tuple[str, str]] = field(default_factory=list)
    """Each file's name, and why."""


def take_upload(spool: Spool, caller: str, path: Path, limit_bytes: int) -> Taken:
    """A DICOM file, or a zip of them."""
    with path.open("rb") as file:
        lead = file.read(132)
    if not lead.startswith(b"PK") or lead[128:] == b"DICM":
        return take_files(spool, caller, {path: ""})
    with TemporaryDirectory(dir=path.parent) as scratch:
        return take_files(spool, caller, unpack(path, Path(scratch), limit_bytes=limit_bytes))


def take_files(spool: Spool, caller: str, names: dict[Path, str]) -> Taken:
    taken = Taken()
    for path, name in names.items():
        try:
            instance = read_instance(Location.of_file(path))
        except UnreadableError as error:
            taken.refused.append((name, str(error)))
            continue
        with path.open("rb") as file:
            spool.put(caller, instance.uid, file)
        taken.stored.append(
            Reference(
                series_uid=instance.series_uid,
                class_uid=instance.class_uid,
                instance_uid=instance.uid,
            )
        )
    return taken


def take_dataset(spool: Spool, caller: str, dataset: Dataset) -> None:
    dataset.save_as(file := io.BytesIO(), enforce_file_format=True)
    file.seek(0)
    spool.put(caller, dataset.SOPInstanceUID, file)
