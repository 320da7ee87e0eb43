"""A site's own studies, with reference values from a CSV file."""

import glob
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from qcnode.analyses.body.stations import Station, choose, pair
from qcnode.domain.errors import ModelError
from qcnode.imaging.files import find_files
from qcnode.imaging.studies import opened, sort_files
from qcnode.spreadsheets import Row, read_table

log = logging.getLogger(__name__)

_NO_TARGETS = {"study", "person"}


@dataclass(frozen=True, kw_only=True)
class Reference:
    name: str
    person: str
    files: list[Path]
    values: dict[str, float]

    @contextmanager
    def stations(self) -> Iterator[list[Station]]:
        """Empty if it has no Dixon images."""
        with opened(self.files) as (series, _):
            if len({one.subject.study_uid for one in series if one.stacks}) > 1:
                raise ModelError(f"{self.name} holds more than one study")
            found = choose(pair(stack for one in series for stack in one.stacks))
            if not found:
                log.warning("%s holds no Dixon study, and is left out", self.name)
            yield found


def read_references(folder: Path, table: Path) -> list[Reference]:
    """Every column but `study` and `person` is a target, unless it holds only words."""
    rows = list(read_table(table, {"study"}))
    targets = {name for row in rows for name, text in row.items() if re.match(r"[-+.,]*\d", text)}
    references: dict[str, Reference] = {}
    for row in rows:
        if row["study"] in references:
            raise row.fault(f"{row['study']} is listed twice")
        values = {name: row.number(name) for name in row if name in targets - _NO_TARGETS}
        references[row["study"]] = Reference(
            name=row["study"],
            person=row.get("person") or row["study"],
            files=_files(folder, row),
            values={name: value for name, value in values.items() if value is not None},
        )
    if not any(one.values for one in references.values()):
        raise ModelError(f"{table} has no reference value")
    return list(references.values())


def _files(folder: Path, row: Row) -> list[Path]:
    """A folder or zip of that name, else the files that start with it, as UK Biobank's do."""
    name = row["study"].replace("\\", "/")
    exact = [folder / name] if name and (folder / name).exists() else []
    files = find_files(exact or sorted(folder.glob(f"{glob.escape(name)}[._]*")))
    if not files:
        raise row.fault(f'{folder} has no study "{name}"')
    if len(sort_files(files)[1]) > 1 and not exact:
        raise row.fault(f'"{name}" fits several studies: give more of its name')
    return files
