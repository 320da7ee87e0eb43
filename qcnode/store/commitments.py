"""Archives' answers about storage commitment, kept as files until a worker takes them up.

The listener has no database, and must not acknowledge an answer that could still be lost.
"""

import json
import uuid
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from qcnode.domain.commitment import Answer
from qcnode.store.files import write_file


class Inbox:
    def __init__(self, data_dir: Path) -> None:
        self._folder = data_dir / "commitments"

    def put(self, answer: Answer) -> None:
        write_file(self._folder / f"{uuid.uuid4().hex}.json", json.dumps(asdict(answer)).encode())

    def take(self) -> Iterator[Answer]:
        """Each is deleted once the next is asked for."""
        for path in self._folder.glob("*.json"):
            yield Answer(**json.loads(path.read_bytes()))
            path.unlink(missing_ok=True)
