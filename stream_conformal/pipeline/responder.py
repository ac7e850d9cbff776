"""From a batch of lines to their answers. How lines fall into batches changes nothing."""

import functools
import logging
from collections.abc import Mapping, Sequence
from typing import Any

from ..engine import Engine, Settings, intake_of, take_events, view_of, warm_up_batches
from ..text import clock
from . import labels
from .answers import Answer, interval_answer
from .columns import ColumnMaker
from .events import Event, EventReader, prediction_parts
from .ports import Batch

SWEEP_EVENTS = 1000
"""The least number of events between two searches for idle groups."""

PATIENCE = 1000
"""The predictions after which a named field that no line has had is taken for a mistake."""

_REASON_LENGTH = 200
_LISTS = ("group", "context")

logger = logging.getLogger("stream_conformal")


class Responder:
    """Feeds event lines to an engine, and logs each bad one with its position.

    `names` maps parts to the user's fields. Groups expire after `idle` seconds of event time.
    With `stamp`, an event that has no time takes that of its arrival.
    """

    def __init__(
        self,
        engine: Engine,
        names: Mapping[str, Any] | None = None,
        *,
        idle: float | None = None,
        stamp: bool = False,
        date_order: str | None = None,
    ) -> None:
        self.engine = engine
        self.n_events = self.n_answers = self.n_bad = 0
        self._notes = engine.notes.setdefault("stream", {"names": {}, "sweep_in": SWEEP_EVENTS})
        saved = self._notes["names"] | dict(names or {})
        self._notes["names"] = {part: name for part, name in saved.items() if part not in _LISTS}
        lists = {part: name for part, name in (names or {}).items() if part in _LISTS}
        self._reader = EventReader(engine.settings, self._notes["names"] | lists)
        if idle is not None:
            clock.span_ticks(idle, "the idle span")
        if stamp and not self._reader.names["time"]:
            raise ValueError("a stream that ignores time cannot be stamped")
        self._idle, self._stamp = idle, stamp
        self._interval_answer = interval_answer(engine.settings.level_columns)
        _warm_up(engine.settings)
        self._intake, self._view = intake_of(engine), view_of(engine)
        self._columns = ColumnMaker(self._reader, engine.settings, date_order)

    @property
    def is_in_doubt(self) -> bool:
        """Whether there have been predictions, and none has had a field that an option names."""
        return self.n_answers > 0 and bool(self._columns.unmet)

    def check_fields(self) -> None:
        if self.is_in_doubt:
            part = next(iter(self._columns.unmet))
            option = "group" if part in self._reader.group_parts else "context"
            raise ValueError(
                f"no line has the field {self._reader.names[part]!r}, which --{option} names"
            )

    def answer(self, batch: Batch) -> list[Answer]:
        """Learn a batch, and return the answers to its predictions, in order."""
        bad: dict[int, str] = {}
        indices, events = self._reader.read(batch.lines, bad.__setitem__)
        self.n_events += len(events) + len(bad)
        answers: list[Answer] = []
        start = 0
        while start < len(events):
            end = len(events) if self._idle is None else start + self._notes["sweep_in"]
            piece = events[start:end]
            answers += self._apply(piece, indices[start:end], batch, bad)
            start = end
            if self._idle is not None:
                # Counted in events and saved, so that a restart sweeps at the same points.
                self._notes["sweep_in"] -= len(piece)
                if not self._notes["sweep_in"]:
                    self._sweep(self._idle)
        self._report(bad, batch)
        self.n_answers += len(answers)
        if self.n_answers >= PATIENCE:
            self.check_fields()
        return answers

    def _apply(
        self, events: Sequence[Event], indices: Sequence[int], batch: Batch, bad: dict[int, str]
    ) -> list[Answer]:
        """`indices` says which line of the batch each event came from."""
        arrivals = list(map(batch.arrival, indices)) if self._stamp else None
        good, columns = self._columns.make(
            events, arrivals, lambda place, reason: bad.__setitem__(indices[place], reason)
        )
        places, fields = take_events(
            self._intake,
            columns,
            lambda place, reason: bad.__setitem__(indices[good[place]], reason),
        )
        ids = columns.ids if len(places) == len(good) else [*map(columns.ids.__getitem__, places)]
        if batch.durable and None in ids:
            positions = (indices[good[place]] for place in places)
            ids = [
                batch.position(at) if id is None else id
                for id, at in zip(ids, positions, strict=True)
            ]
        if self.engine.settings.classifies:
            y_preds = (events[good[place]].y_pred for place in places)
            read = map(columns.predictions["y_pred"].__getitem__, places)
            spell = functools.partial(labels.set_answer, self.engine.settings)
            return list(map(spell, ids, *fields, y_preds, read))
        return list(map(self._interval_answer, ids, *fields))

    def _sweep(self, idle: float) -> None:
        if self._view.clock == clock.NEVER:
            self._intake.warn_once(
                "No group can expire until events have a time; --stamp gives one."
            )
        self.engine.expire_groups(idle)
        self._notes["sweep_in"] = max(SWEEP_EVENTS, self._view.n_groups)

    def _report(self, bad: dict[int, str], batch: Batch) -> None:
        self.n_bad += len(bad)
        if bad:
            self._intake.count("bad_rows", len(bad))
        for index, reason in sorted(bad.items()):
            short = reason[:_REASON_LENGTH] + "..." * (len(reason) > _REASON_LENGTH)
            logger.warning("Skipped %s: %s", batch.position(index), short)


def _warm_up(settings: Settings) -> None:
    """Load the compiled code now, so that the first event does not wait for it."""
    engine = Engine(**settings.options())
    label: Any = next(iter(settings.classes), 0)
    value: Any = {label: 1.0} if settings.classifies else 1.0
    parts = dict.fromkeys(prediction_parts(settings), value)
    engine.step(y=label, id="a", time=0, **parts)
    engine.step(y=label, **parts)
    warm_up_batches(intake_of(engine))
    engine.status()
