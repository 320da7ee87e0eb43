"""CSV files as people save them: any usual separator or letter case, a title, empty rows."""

import csv
from collections.abc import Iterator
from pathlib import Path

from qcnode.domain.errors import ModelError


def read_table(path: Path, required: set[str]) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row with its line number. The header is the first line that has the required columns."""
    try:
        lines = path.read_text("utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise ModelError(f'{path} is not UTF-8 text: save it again as "CSV UTF-8"') from None
    for start, line in enumerate(lines[:50]):
        for separator in ",;\t|":
            names = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            columns = [name.strip().lower().replace(" ", "_") for name in names]
            if required <= {*columns}:
                return _rows(path, lines, start + 1, separator, columns)
    raise ModelError(f"{path} has no header with the columns {', '.join(sorted(required))}")


def _rows(
    path: Path, lines: list[str], start: int, separator: str, columns: list[str]
) -> Iterator[tuple[int, dict[str, str]]]:
    if twice := [name for name in columns if name and columns.count(name) > 1]:
        raise ModelError(f"{path} has two columns named {twice[0]}")
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
    for cells in reader:
        if any(values := [cell.strip() for cell in cells]):
            values += [""] * (len(columns) - len(values))
            yield start + reader.line_num, dict(zip(columns, values, strict=False))
