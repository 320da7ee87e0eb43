"""Zip files, such as UK Biobank's or a browser's upload."""

import shutil
import zipfile
import zlib
from pathlib import Path
from typing import IO

from qcnode.domain.errors import UnreadableError

MAX_MEMBERS = 50_000
MAX_UNPACKED_BYTES = 8 << 30


def is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip"


def unpack(
    archive: Path | IO[bytes], folder: Path, *, limit_bytes: int = MAX_UNPACKED_BYTES
) -> dict[Path, str]:
    """Each member's file, and its name. That name never becomes a path."""
    names = {}
    try:
        with zipfile.ZipFile(archive) as zipped:
            members = [one for one in zipped.infolist() if not one.is_dir()]
            # zipfile reads no more of a member than it declares.
            if len(members) > MAX_MEMBERS or sum(one.file_size for one in members) > limit_bytes:
                raise UnreadableError(
                    f"it unpacks to more than {MAX_MEMBERS:,} files or {limit_bytes >> 20:,} MB"
                )
            for number, member in enumerate(members):
                names[path := folder / str(number)] = member.filename
                with zipped.open(member) as source, path.open("wb") as target:
                    shutil.copyfileobj(source, target)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError):
        raise UnreadableError("it is no zip file, or a damaged or encrypted one") from None
    return names
