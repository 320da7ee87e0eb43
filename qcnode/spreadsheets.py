"""CSV files as people save them, and as a spreadsheet can safely open them."""

import csv
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from qcnode.domain.errors import UnreadableError

_NO_VALUE = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-"}


class Row(dict[str, str]):
    """Cells by column. A column's name is in lower case, with underscores for spaces."""

    def __init__(self, table: Path, line: int, cells: Iterable[tuple[str, str]]) -> None:
        super().__init__(cells)
        self.table, self.line = table, line

    def fault(self, problem: object) -> UnreadableError:
        return UnreadableError(f"{self.table}, line {self.line}: {problem}")

    def path(self, column: str) -> Path:
        """Counted from the table's folder."""
        if not self.get(column):
            raise self.fault(f"{column} is empty")
        return self.table.parent / self[column].replace("\\", "/")

    def number(self, column: str) -> float | None:
        """With a decimal point or a decimal comma."""
        text = self.get(column, "")
        if text.lower() in _NO_VALUE:
            return None
        try:
            value = float(text.replace(",", "."))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise self.fault(f'{column} is "{text}", which is no number')
        return value


def read_table(
    path: Path, required: set[str], aliases: Mapping[str, str] | None = None
) -> Iterator[Row]:
    """Any usual separator. The header is the first line that has the required columns."""
    try:
        lines = path.read_text("utf-8-sig").splitlines(keepends=True)
    except UnicodeDecodeError:
        raise UnreadableError(f'{path} is not UTF-8 text: save it again as "CSV UTF-8"') from None
    for start, line in enumerate(lines[:50]):
        for separator in sorted(",;\t|", key=line.count, reverse=True):
            names = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            columns = [re.sub(r"[ -]+", "_", name.strip().lower()) for name in names]
            columns = [(aliases or {}).get(name, name) for name in columns]
            if required <= {*columns}:
                return _rows(path, lines, start + 1, separator, columns)
    raise UnreadableError(f"{path} has no header with the columns {', '.join(sorted(required))}")


def _rows(
    path: Path, lines: list[str], start: int, separator: str, columns: list[str]
) -> Iterator[Row]:
    if twice := [name for name in columns if name and columns.count(name) > 1]:
        raise UnreadableError(f"{path} has two columns named {twice[0]}")
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
    for cells in reader:
        if any(values := [cell.strip() for cell in cells]):
            values += [""] * (len(columns) - len(values))
            named = [pair for pair in zip(columns, values, strict=False) if pair[0]]
            row = Row(path, start + reader.line_num, named)
            if any(values[len(columns) :]):
                raise row.fault(
                    f'it has more cells than the header: is there a stray "{separator}"?'
                )
            yield row


def write_table(path: Path, rows: Iterable[Mapping[str, object]], columns: Iterable[str]) -> None:
    with path.open("w", newline="", encoding="utf-8-sig") as file:  # Excel needs the mark
        writer = csv.DictWriter(file, list(columns))
        writer.writeheader()
        writer.writerows({key: _inert(value) for key, value in row.items()} for row in rows)


def _inert(value: object) -> object:
    """Text that a spreadsheet would run as a formula gets an apostrophe, also after a semicolon,
    at which some spreadsheets split a line whatever its quotes say."""
    if not isinstance(value, str):
        return value
    return re.sub(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@])", r"\1'", value)
