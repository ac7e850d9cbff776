"""The loop of a stream: read, answer, write, and from time to time save."""

import contextlib
import logging
import signal
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from .ports import Batch, Sink, Source
from .responder import Responder

CHECKPOINT_SECONDS = 5.0
_REST_PER_SAVE = 20  # so that by default a large state spends about 5% of its time being saved
_WAKE_SECONDS = 0.1

logger = logging.getLogger("stream_conformal")


class Loop:
    """Runs a stream. With `state`, it saves at the start, `every` so many seconds, and at the end.

    A checkpoint is written only once the answers before it are delivered, and it holds the
    source's position. So each event changes the state once, and no answer is missing.
    """

    def __init__(
        self,
        responder: Responder,
        source: Source,
        sink: Sink,
        state: Path | None = None,
        every: float | None = None,
    ) -> None:
        self._responder, self._source, self._sink = responder, source, sink
        self._state, self._every = state, every
        self._unsaved, self._due = False, 0.0

    def run(self, stop: threading.Event) -> None:
        """Return at the end of the input, or soon after `stop` is set."""
        source = self._source
        self._save()
        while not (source.ended or stop.is_set()):
            self._serve(source.read(_WAKE_SECONDS))
            if self._unsaved and time.monotonic() >= self._due and not self._responder.is_in_doubt:
                self._checkpoint(last=False)
        self._serve(source.stop())
        self._responder.check_fields()
        self._checkpoint(last=True)

    def _serve(self, batch: Batch) -> None:
        self._unsaved |= bool(batch.lines)
        answers = self._responder.answer(batch) if batch.lines else []
        with self._delivering():
            self._sink.write(answers)

    @contextlib.contextmanager
    def _delivering(self) -> Iterator[None]:
        """If the output fails, keep what was learnt from lines that will not come again."""
        try:
            yield
        except OSError:
            if not self._source.replays:
                self._save()
            raise

    def _checkpoint(self, last: bool) -> None:
        if self._state is None and not last:
            return
        with self._delivering():
            self._sink.flush()
        try:
            if self._unsaved:
                self._save()
        except (OSError, ValueError) as error:
            if last:
                raise
            # Stopping would lose what is in memory, and the disk may soon have room again.
            logger.warning("Carrying on, though %s", error)

    def _save(self) -> None:
        if self._state is None:
            return
        start = time.monotonic()
        try:
            self._responder.engine.save(self._state)
        except OSError as error:
            raise OSError(f"{self._state} could not be saved: {error.strerror or error}") from error
        finally:
            end = time.monotonic()
            usual = max(CHECKPOINT_SECONDS, _REST_PER_SAVE * (end - start))
            self._due = end + (usual if self._every is None else self._every)
        self._unsaved = False
        self._source.saved()


@contextlib.contextmanager
def stop_on_signals() -> Iterator[threading.Event]:
    """Yield an event that SIGTERM or SIGINT sets. A second signal ends the process at once."""
    stop = threading.Event()

    def handle(*_: object) -> None:
        for number in previous:
            signal.signal(number, signal.SIG_DFL)
        stop.set()

    previous = {number: signal.getsignal(number) for number in (signal.SIGTERM, signal.SIGINT)}
    for number in previous:
        signal.signal(number, handle)
    try:
        yield stop
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
