"""Lines from a pipe or a file, and answers to one."""

import io
import os
import select
import time
from collections.abc import Sequence
from typing import BinaryIO

import msgspec

from .answers import Answer
from .events import MAX_LINE_BYTES
from .ports import Batch

_READ_BYTES = 2**17
_PATIENCE = 1.0  # seconds, for the rest of a line that was half read at a stop


class LineSource:
    """Takes whatever one read gives: a lone line at once, and a backlog in bulk."""

    replays = False

    def __init__(self, file: io.BufferedIOBase) -> None:
        self.ended = False
        self._file = file
        self._can_wait = os.name == "posix" and not file.seekable()
        self._unfinished = bytearray()
        self._discarding = False
        self._next_line = 1

    def read(self, timeout: float) -> Batch:
        return self._batch(self._take(_READ_BYTES, timeout))

    def stop(self) -> Batch:
        """Finish the present line and no more, so that the next reader starts on a whole one."""
        deadline, lines = time.monotonic() + _PATIENCE, []
        while self._unfinished and (left := deadline - time.monotonic()) > 0:
            lines += self._take(1, left)
        return self._batch(lines + self._rest())

    def saved(self) -> None:
        """A pipe has no position to commit."""

    def _take(self, size: int, timeout: float) -> list[bytes]:
        if self._can_wait and not select.select([self._file], [], [], timeout)[0]:
            return []
        data = self._file.read1(size)
        if not data:
            self.ended = True
            return self._rest()
        *lines, tail = data.split(b"\n")
        if lines:
            lines[:1] = [] if self._discarding else [b"".join([*self._rest(), lines[0]])]
            self._discarding = False
        if not self._discarding:
            self._unfinished += tail
            if len(self._unfinished) > MAX_LINE_BYTES:  # enough of it to be refused
                lines += self._rest()
                self._discarding = True
        return lines

    def _rest(self) -> list[bytes]:
        rest, self._unfinished = self._unfinished, bytearray()
        return [bytes(rest)] if rest else []

    def _batch(self, lines: list[bytes]) -> Batch:
        first, now = self._next_line, time.time()
        self._next_line += len(lines)
        return Batch(lines, lambda index: f"line {first + index}", lambda index: now)


class LineSink:
    def __init__(self, file: BinaryIO) -> None:
        self._file, self._encode = file, msgspec.json.Encoder().encode_lines

    def write(self, answers: Sequence[Answer]) -> None:
        unsent = memoryview(self._encode(answers))
        while unsent:  # under `python -u`, a signal can cut a write short
            unsent = unsent[self._file.write(unsent) :]
        self.flush()

    def flush(self) -> None:
        self._file.flush()
