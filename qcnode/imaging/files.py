"""DICOM objects among the files and folders that a user names."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from qcnode.domain.errors import QcnodeError, UnreadableError
from qcnode.domain.grouping import grouped
from qcnode.domain.location import Location
from qcnode.imaging.instance import Instance, read_instance


@dataclass(frozen=True)
class Unreadable:
    path: Path
    reason: str


def find_files(paths: Iterable[Path]) -> list[Path]:
    """Every file named or below a folder named, once, whatever it is called. Links are followed."""
    found: dict[object, Path] = {}
    entered = set()

    def visit(path: Path) -> None:
        try:
            status = path.stat()
            identity = status.st_dev, status.st_ino
            if path.is_file():
                found.setdefault(identity, path)
            elif path.is_dir() and identity not in entered:
                entered.add(identity)
                for name in sorted(os.listdir(path)):
                    visit(path / name)
        except OSError:
            found[path] = path  # reading it will give the reason

    for path in paths:
        if not path.exists():
            raise QcnodeError(f"{path} does not exist")
        visit(path)
    return list(found.values())


def read_files(files: Iterable[Path]) -> tuple[list[list[Instance]], list[Unreadable]]:
    """The instances of each series, and the files that could not be used."""
    instances, unreadable = [], []
    for path in files:
        try:
            instance = read_instance(Location.of_file(path))
        except UnreadableError as error:
            unreadable.append(Unreadable(path, str(error)))
        except OSError as error:
            unreadable.append(Unreadable(path, error.strerror or "it cannot be opened"))
        else:
            instances.append(instance)
            if instance.damage:
                unreadable.append(Unreadable(path, instance.damage))
    return grouped(instances, lambda one: (one.subject.study_uid, one.series_uid)), unreadable
