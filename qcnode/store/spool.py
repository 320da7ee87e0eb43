"""Received objects, appended to checksummed log files called segments.

Syncing an append costs a third of what a file and its folder entry cost. A record is a header and
then a complete DICOM file. Its header is written last, so a reader sees a whole record or none.
A segment has one writer, which holds a lock on it, and is never written to again once that is gone.
"""

import errno
import fcntl
import os
import shutil
import struct
import threading
import time
import uuid
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from qcnode.domain.location import Location
from qcnode.store.files import make_folder, sync_data, sync_folder

_MAGIC = b"QCS1"
_FIELDS = struct.Struct("<4sIQd16s64s")  # magic, CRC, length, time, caller, SOP instance UID
_HEADER_BYTES = _FIELDS.size + 4  # and the CRC of the fields
_CHUNK_BYTES = 1 << 20
_SEGMENT_BYTES = 256 << 20
_SEGMENT_SECONDS = 3600


@dataclass(frozen=True, kw_only=True)
class Record:
    location: Location
    instance_uid: str
    caller: str
    received_at: float
    checksum: int

    @property
    def end(self) -> int:
        return self.location.offset + self.location.length

    def chunks(self) -> Iterator[bytes]:
        with self.location.open() as stream:
            yield from iter(lambda: stream.read(_CHUNK_BYTES), b"")

    def is_intact(self) -> bool:
        """A power cut can leave a header without all its data. No such object was acknowledged."""
        checksum = 0
        for chunk in self.chunks():
            checksum = zlib.crc32(chunk, checksum)
        return checksum == self.checksum


class _Segment:
    def __init__(self, folder: Path) -> None:
        path = (
            folder / f"{time.strftime('%Y%m%dT%H%M%S', time.gmtime())}-{uuid.uuid4().hex[:12]}.log"
        )
        # It gets its name only once it is locked, or a reader would take it for finished.
        unnamed = path.with_suffix(".new")
        self.file = os.open(unnamed, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        try:
            fcntl.flock(self.file, fcntl.LOCK_EX)
            unnamed.rename(path)
            sync_folder(folder)
        except OSError:
            os.close(self.file)
            raise
        self.end = 0
        self._opened_at = time.monotonic()

    @property
    def is_full(self) -> bool:
        return self.end > _SEGMENT_BYTES or time.monotonic() - self._opened_at > _SEGMENT_SECONDS

    def write(self, data: bytes | bytearray, offset: int) -> None:
        written = os.pwrite(self.file, data, offset)
        if written < len(data):
            self.write(data[written:], offset + written)


class Draft:
    """An object on its way in. It ends with `commit`, or else with `discard`."""

    def __init__(self, spool: "Spool", caller: str, instance_uid: str) -> None:
        self._spool = spool
        self._segment: _Segment | None = spool._take()
        self._names = caller.encode("ascii", "replace"), instance_uid.encode("ascii", "replace")
        self._pending = bytearray()
        self._length = self._checksum = 0

    def write(self, data: bytes | memoryview) -> None:
        self._pending += data
        if len(self._pending) >= _CHUNK_BYTES:
            self._flush()

    def commit(self) -> None:
        """When this returns, the object is on disk."""
        self._flush()
        segment, self._segment = self._segment, None
        assert segment is not None
        fields = _FIELDS.pack(_MAGIC, self._checksum, self._length, self._spool.now(), *self._names)
        try:
            segment.write(fields + zlib.crc32(fields).to_bytes(4, "little"), segment.end)
            sync_data(segment.file)
        except OSError:
            os.close(segment.file)  # a reader may have seen the header, so nothing may overwrite it
            raise
        segment.end += _HEADER_BYTES + self._length
        self._spool._give_back(segment)

    def discard(self) -> None:
        segment, self._segment = self._segment, None
        if segment is not None:
            try:
                os.ftruncate(segment.file, segment.end)
            except OSError:
                os.close(segment.file)
            else:
                self._spool._give_back(segment)

    def _flush(self) -> None:
        assert self._segment is not None
        self._segment.write(self._pending, self._segment.end + _HEADER_BYTES + self._length)
        self._checksum = zlib.crc32(self._pending, self._checksum)
        self._length += len(self._pending)
        self._pending.clear()


class Spool:
    def __init__(
        self, data_dir: Path, now: Callable[[], float] = time.time, *, reserve_gb: float = 0
    ) -> None:
        self.now, self._reserve_bytes = now, reserve_gb * 1e9
        self.folder = data_dir / "spool"
        self._idle: list[_Segment] = []
        self._lock = threading.Lock()

    def draft(self, caller: str, instance_uid: str) -> Draft:
        """The reserve leaves the database and the reports room to go on."""
        draft = Draft(self, caller, instance_uid)
        if self.free_bytes < self._reserve_bytes:
            draft.discard()
            raise OSError(errno.ENOSPC, "free space is below storage.refuse_below_gb")
        return draft

    def put(self, caller: str, instance_uid: str, source: IO[bytes]) -> None:
        draft = self.draft(caller, instance_uid)
        try:
            while chunk := source.read(_CHUNK_BYTES):
                draft.write(chunk)
            draft.commit()
        finally:
            draft.discard()

    @property
    def free_bytes(self) -> int:
        return shutil.disk_usage(self.folder.parent).free

    def extract(self, segment: str, stretches: Sequence[tuple[int, int]]) -> tuple[str, list[int]]:
        """Copy some records, each given by its content's offset and length, to a new file.

        Gives its name and their new offsets. It is no `.log`, so it is never indexed again.
        """
        path, offsets = self.folder / f"{segment[:15]}-{uuid.uuid4().hex[:12]}.kept", []
        try:
            with path.open("xb") as target:
                for offset, length in stretches:
                    offsets.append(target.tell() + _HEADER_BYTES)
                    whole = Location(
                        self.folder / segment, offset - _HEADER_BYTES, length + _HEADER_BYTES
                    )
                    with whole.open() as source:
                        shutil.copyfileobj(source, target)
                target.flush()
                sync_data(target.fileno())
        except OSError:
            path.unlink(missing_ok=True)
            raise
        sync_folder(self.folder)
        return path.name, offsets

    def close_full(self) -> None:
        """So that a quiet node's last segment can be freed too."""
        with self._lock:
            for segment in [one for one in self._idle if one.is_full]:
                self._idle.remove(segment)
                os.close(segment.file)

    def close(self) -> None:
        with self._lock:
            while self._idle:
                os.close(self._idle.pop().file)

    def segments(self) -> list[str]:
        with suppress(FileNotFoundError):
            return sorted(name for name in os.listdir(self.folder) if name.endswith(".log"))
        return []

    def is_finished(self, segment: str) -> bool:
        with (self.folder / segment).open("rb", buffering=0) as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return False
            return True

    def sync(self, segment: str) -> None:
        """For a reader that will rely on records which their writer may not yet have synced."""
        with (self.folder / segment).open("rb", buffering=0) as file:
            sync_data(file.fileno())

    def records(self, segment: str, start: int = 0) -> Iterator[Record]:
        path = self.folder / segment
        with path.open("rb", buffering=0) as file:
            while len(header := os.pread(file.fileno(), _HEADER_BYTES, start)) == _HEADER_BYTES:
                magic, checksum, length, received_at, caller, uid = _FIELDS.unpack_from(header)
                sound = zlib.crc32(header[:-4]).to_bytes(4, "little") == header[-4:]
                start += _HEADER_BYTES + length
                if magic != _MAGIC or not sound or start > os.fstat(file.fileno()).st_size:
                    return
                yield Record(
                    location=Location(path, start - length, length),
                    instance_uid=uid.rstrip(b"\0").decode("latin-1"),
                    caller=caller.rstrip(b"\0").decode("latin-1"),
                    received_at=received_at,
                    checksum=checksum,
                )

    def _take(self) -> _Segment:
        with self._lock:
            while self._idle:
                segment = self._idle.pop()
                if not segment.is_full:
                    return segment
                os.close(segment.file)
        make_folder(self.folder)
        return _Segment(self.folder)

    def _give_back(self, segment: _Segment) -> None:
        with self._lock:
            self._idle.append(segment)
