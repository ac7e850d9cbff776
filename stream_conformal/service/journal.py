"""Records that are on disk before they are acknowledged. See docs/architecture.md."""

import contextlib
import logging
import mmap
import os
import struct
from collections.abc import Generator, Iterator
from pathlib import Path

import xxhash

from ..support.atomic import sync_folder_of
from ..support.journals import segment_of, segments_of

MAGIC, VERSION = b"SCJOURNL", 1
START = struct.Struct("<8sQ")  # magic, version
MARK = b"\xffREC"
FRAME = struct.Struct("<4sIQ")  # mark, the record's length, its checksum

_FLAGS = os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_APPEND | getattr(os, "O_BINARY", 0)

logger = logging.getLogger("stream_conformal")


class UnsureError(Exception):
    """A failed write could not be undone, so its record may or may not be read back."""


class Journal:
    """Appends records to numbered files beside `state`. Each file's first record is `heading`."""

    def __init__(self, state: Path, heading: bytes) -> None:
        self._state = state
        self._start = START.pack(MAGIC, VERSION) + _framed(heading, START.size)
        self._number, self._size = 1, 0
        self._file: int | None = None

    def append(self, record: bytes) -> None:
        """Return once the record is on disk. After an `OSError` the journal is as it was."""
        if self._file is None:
            # Events may hold more than the state keeps of them, so only the owner may read.
            self._file = os.open(segment_of(self._state, self._number), _FLAGS, 0o600)
        if not self._size:
            sync_folder_of(self._state)
            self._write(self._file, self._start)
        self._write(self._file, _framed(record, self._size))

    def _write(self, file: int, data: bytes) -> None:
        try:
            unsent = memoryview(data)
            while unsent:
                unsent = unsent[os.write(file, unsent) :]
            os.fsync(file)
        except OSError:
            try:
                os.ftruncate(file, self._size)
                os.fsync(file)
            except OSError as error:
                raise UnsureError(f"the journal cannot be mended: {error.strerror}") from error
            raise
        self._size += len(data)

    def cut(self) -> int:
        """End the present file, and return the number of the one that the next record starts."""
        if self._file is not None:
            os.close(self._file)
            self._file, self._size, self._number = None, 0, self._number + 1
        return self._number


def remove(state: Path, before: float = float("inf")) -> None:
    """Delete the files whose records a checkpoint now holds."""
    if spent := [path for number, path in segments_of(state).items() if number < before]:
        for path in spent:
            path.unlink()
        sync_folder_of(state)


def size_of(state: Path) -> int:
    total = 0
    for path in segments_of(state).values():
        with contextlib.suppress(FileNotFoundError):
            total += path.stat().st_size
    return total


def read(path: Path, is_last: bool) -> Generator[bytes]:
    """Yield a file's heading and then its records.

    Each write is synced before the next begins, so a crash can tear only the very last, which
    was never acknowledged. That is left out. Any other fault raises a `ValueError`.
    """
    if path.stat().st_size:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            yield from _records(data, path, is_last)


def _records(data: mmap.mmap, path: Path, is_last: bool) -> Iterator[bytes]:
    offset = 0
    if len(data) >= START.size and any(data[: START.size]):
        magic, version = START.unpack_from(data)
        if magic != MAGIC:
            raise ValueError(f"{path.name} is not a journal")
        if version != VERSION:
            raise ValueError(f"{path.name} has format version {version}, not {VERSION}")
        offset = START.size
    while (record := _record_at(data, offset)) is not None:
        yield record
        offset += FRAME.size + len(record)
    if offset == len(data):
        return
    if not is_last or _has_record(data, offset + 1):
        raise ValueError(f"{path.name} is damaged at byte {offset:,}")
    logger.warning("Left out the unfinished last record of %s.", path.name)


def _framed(record: bytes, offset: int) -> bytes:
    # Seeded by its place, so that a record quoted inside an event cannot pass for one.
    return FRAME.pack(MARK, len(record), xxhash.xxh3_64_intdigest(record, offset)) + record


def _record_at(data: mmap.mmap, offset: int) -> bytes | None:
    if offset + FRAME.size > len(data):
        return None
    mark, length, checksum = FRAME.unpack_from(data, offset)
    if mark != MARK or offset + FRAME.size + length > len(data):
        return None
    record = data[offset + FRAME.size : offset + FRAME.size + length]
    return record if xxhash.xxh3_64_intdigest(record, offset) == checksum else None


def _has_record(data: mmap.mmap, offset: int) -> bool:
    while (offset := data.find(MARK, offset)) >= 0 and _record_at(data, offset) is None:
        offset += 1
    return offset >= 0
