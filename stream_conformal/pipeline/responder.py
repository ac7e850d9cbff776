"""From a batch of lines to their answers. How lines fall into batches changes nothing."""

import logging
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ..engine.engine import Engine
from ..engine.settings import Settings
from ..text import clock
from .answers import Answer
from .bulk import Bulk
from .calls import Calls
from .events import Event, EventReader, prediction_parts
from .ports import Batch

SWEEP_EVENTS = 1000
"""The least number of events between two searches for idle groups."""

_REASON_LENGTH = 200

logger = logging.getLogger("stream_conformal")


class Responder:
    """Feeds event lines to an engine, and logs each bad one with its position.

    `names` maps parts to the user's fields. Groups expire after `idle` seconds of event time.
    With `stamp`, an event that has no time takes that of its arrival.
    """

    def __init__(
        self,
        engine: Engine,
        names: Mapping[str, str] | None = None,
        *,
        idle: float | None = None,
        stamp: bool = False,
    ) -> None:
        self.engine = engine
        self.n_events = self.n_answers = self.n_bad = 0
        self._notes = engine.notes.setdefault("stream", {"names": {}, "sweep_in": SWEEP_EVENTS})
        self._notes["names"] |= names or {}
        self._reader = EventReader(engine.settings, self._notes["names"])
        if idle is not None:
            clock.span_ticks(idle, "the idle span")
        if stamp and not self._reader.names["time"]:
            raise ValueError("a stream that ignores time cannot be stamped")
        self._idle, self._stamp = idle, stamp
        _warm_up(engine.settings)
        self._calls, self._bulk = Calls(engine, self._reader.names), Bulk(engine)

    def answer(self, batch: Batch) -> list[Answer]:
        """Learn a batch, and return the answers to its predictions, in order."""
        bad: dict[int, str] = {}
        indices, events = self._reader.read(batch.lines, bad.__setitem__)
        self.n_events += len(events) + len(bad)
        if self._stamp:
            for index, event in zip(indices, events, strict=True):
                if event.time is None:
                    event.time = batch.arrival(index)
        answers: list[Answer | None] = []
        while len(answers) < len(events):
            start = len(answers)
            piece = events if self._idle is None else events[start:][: self._notes["sweep_in"]]

            def refuse(place: int, reason: str, start: int = start) -> None:
                bad[indices[start + place]] = reason

            answers += self._apply(piece, refuse)
        self._report(bad, batch)
        if batch.durable:
            for index, answer in zip(indices, answers, strict=True):
                if answer is not None and answer.id is None:
                    answer.id = batch.position(index)
        given = [answer for answer in answers if answer is not None]
        self.n_answers += len(given)
        return given

    def _apply(
        self, events: Sequence[Event], refuse: Callable[[int, str], None]
    ) -> list[Answer | None]:
        answers = self._bulk.answer(events) or self._calls.answer(events, refuse)
        if self._idle is not None:
            # Counted in events and saved, so that a restart sweeps at the same points.
            self._notes["sweep_in"] -= len(events)
            if not self._notes["sweep_in"]:
                self._sweep(self._idle)
        return answers

    def _sweep(self, idle: float) -> None:
        roster = self.engine.roster
        if roster.clock[0] == clock.NEVER:
            roster.warn_once("No group can expire until events have a time; --stamp gives one.")
        self.engine.expire_groups(idle)
        self._notes["sweep_in"] = max(SWEEP_EVENTS, len(roster.groups))

    def _report(self, bad: dict[int, str], batch: Batch) -> None:
        self.n_bad += len(bad)
        self.engine.roster.counts["bad_rows"] += len(bad)
        for index, reason in sorted(bad.items()):
            short = reason[:_REASON_LENGTH] + "..." * (len(reason) > _REASON_LENGTH)
            logger.warning("Skipped %s: %s", batch.position(index), short)


def _warm_up(settings: Settings) -> None:
    """Load the compiled code now, so that the first event does not wait for it."""
    engine = Engine(**settings.options())
    value: Any = {0: 1.0} if settings.classifies else 1.0
    engine.step(y=0, time=0, **dict.fromkeys(prediction_parts(settings), value))
    engine.status()
