"""Where a DICOM file's bytes lie."""

import mmap
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, cast


@dataclass(frozen=True, slots=True)
class Location:
    """A whole file, or a stretch of one of the spool's segments."""

    path: Path
    offset: int
    length: int

    @classmethod
    def of_file(cls, path: Path) -> "Location":
        return cls(path, 0, path.stat().st_size)

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        """A stream that stands at the first byte and ends after the last."""
        lead = self.offset % mmap.ALLOCATIONGRANULARITY
        with (
            self.path.open("rb", buffering=0) as file,
            mmap.mmap(
                file.fileno(),
                lead + self.length,
                access=mmap.ACCESS_READ,
                offset=self.offset - lead,
            ) as mapped,
        ):
            mapped.seek(lead)
            yield cast(BinaryIO, mapped)
