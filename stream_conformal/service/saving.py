"""Checkpoints that are written while answers go on, and that shorten the journal."""

import concurrent.futures
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from ..engine import Engine, begin_save
from ..pipeline.checkpoints import Checkpoints, carrying_on
from . import journal
from .receipts import Receipts
from .records import NOTE, Heading

_REST_PER_COPY = 200  # so that copying the state delays few requests


class JournalledCheckpoints(Checkpoints):
    """Starts a new journal. Answers wait only while the state is copied in memory.

    `reading` has the keywords of the `Responder`.
    """

    def __init__(
        self, engine: Engine, path: Path, every: float | None, reading: dict[str, Any]
    ) -> None:
        super().__init__(engine, path, every)
        self._id = uuid.uuid4().hex
        self.journal = journal.Journal(path, msgspec.msgpack.encode(Heading(self._id, reading)))
        self.receipts = Receipts(engine.notes)
        self._writer = concurrent.futures.ThreadPoolExecutor(1, "checkpoint")
        self._writing = self._writer.submit(lambda: None)

    @property
    def is_due(self) -> bool:
        return self._writing.done() and super().is_due

    def save(self) -> None:
        self._writing.result()
        self._copy()()

    def save_in_passing(self) -> None:
        self._writing.result()
        self._writing = self._writer.submit(carrying_on()(self._copy()))

    def close(self) -> None:
        """Wait for any save, which must not outlast the lock on the state."""
        self._writer.shutdown()
        self.journal.cut()

    def _copy(self) -> Callable[[], None]:
        start, n_lines, first = time.monotonic(), self.n_lines, self.journal.cut()
        self._engine.notes[NOTE] = {"id": self._id, "first": first}
        self.receipts.put_in_notes()
        self.before_save()
        write = begin_save(self._engine, self._path)
        least_rest = _REST_PER_COPY * (time.monotonic() - start)

        def finish() -> None:
            with self._saving(n_lines, start, least_rest):
                write()
                journal.remove(self._path, before=first)

        return finish
