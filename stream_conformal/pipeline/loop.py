"""The loop of `stream` and `serve`: read, answer, write, and from time to time save."""

import contextlib
import logging
import signal
import threading
from collections.abc import Iterator

from .checkpoints import Checkpoints
from .ports import Batch, Sink, Source
from .rejects import Rejects
from .responder import Responder

PATIENCE = 1000
"""The predictions after which a named field that no line has had is taken for a mistake."""

_WAKE_SECONDS = 0.1

logger = logging.getLogger("stream_conformal")


class Loop:
    """Runs a stream. With `checkpoints`, it saves at the start, when they are due, and at the end.

    A checkpoint is written only once the answers before it are delivered, and it holds the
    source's position. So each event changes the state once, and no answer is missing.

    If the lines do not fit the options, a `strict` loop stops without saving them, so that the
    mended command can read them again. Any other warns, since its clients have been answered.
    """

    def __init__(
        self,
        responder: Responder,
        source: Source,
        sink: Sink,
        rejects: Rejects,
        checkpoints: Checkpoints | None = None,
        *,
        strict: bool = True,
    ) -> None:
        self._responder, self._source, self._sink = responder, source, sink
        self._rejects, self._checkpoints, self._strict = rejects, checkpoints, strict
        self._has_warned = False

    def run(self, stop: threading.Event) -> None:
        """Return at the end of the input, or soon after `stop` is set."""
        source, responder, checkpoints = self._source, self._responder, self._checkpoints
        self._save()
        while not (source.ended or stop.is_set()):
            self._serve(source.read(_WAKE_SECONDS))
            if checkpoints and checkpoints.is_due and not self._doubt():
                self._flush()
                checkpoints.save_in_passing()
                if not checkpoints.n_unsaved:
                    source.saved()
        self._serve(source.stop())
        self._flush()
        if doubt := self._doubt():
            raise ValueError(doubt)
        if not responder.n_events:
            responder.remember_names()
        if checkpoints and (checkpoints.n_unsaved or not responder.n_events):
            self._save()

    def _doubt(self) -> str | None:
        """Say why what has been read should not be saved."""
        if not self._strict:
            return None
        responder = self._responder
        return responder.unmet_field or (responder.misreading if self._source.replays else None)

    def _serve(self, batch: Batch) -> None:
        answers = self._responder.answer(batch)
        if self._checkpoints:
            self._checkpoints.n_lines += len(batch.lines)
        if self._responder.n_answers >= PATIENCE and (unmet := self._responder.unmet_field):
            if self._strict:
                raise ValueError(unmet)
            if not self._has_warned:
                logger.warning("So far %s.", unmet)
            self._has_warned = True
        with self._delivering():
            self._rejects.report(batch, answers.refused)
            self._sink.write(answers)

    @contextlib.contextmanager
    def _delivering(self) -> Iterator[None]:
        """If an output fails, keep what was learnt from lines that will not come again."""
        try:
            yield
        except OSError:
            if not self._source.replays:
                self._save()
            raise

    def _flush(self) -> None:
        with self._delivering():
            self._sink.flush()
            self._rejects.flush()

    def _save(self) -> None:
        if self._checkpoints:
            self._checkpoints.save()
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
