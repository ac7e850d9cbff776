"""From a batch of lines to their answers. How lines fall into batches changes nothing."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ..engine import LEAK, BatchRows, Engine, Settings, intake_of, take_events, view_of
from ..results.spelling import counted
from ..text import clock
from . import labels
from .answers import Answer, SetAnswer, interval_answer
from .columns import ColumnMaker
from .events import ABSENT, Event, EventReader, prediction_parts
from .fields import Passer
from .ports import Answers, Batch
from .times import TimeReader

SWEEP_EVENTS = 1000
"""The least number of events between two searches for idle groups."""

_REASON_LENGTH = 200

type _Times = tuple[Sequence[int], np.ndarray]
"""Some lines of a batch, and the time of each."""


class Responder:
    """Feeds event lines to an engine.

    `names` maps parts to the user's fields. Groups expire after `idle` seconds of event time.
    With `stamp`, an event that has no time takes that of its arrival. The fields in `passed` are
    copied to the answers.

    `spare_names` are read where a line lacks the usual field. `proven_names` are those that earlier
    runs read. Any `notes` go in the engine's notes only once a line has fitted the names, so that
    a mistyped option is not saved. `insists` is as for `ColumnMaker`.
    """

    def __init__(
        self,
        engine: Engine,
        names: Mapping[str, Any] | None = None,
        *,
        idle: float | None = None,
        stamp: bool = False,
        date_order: str | None = None,
        time_unit: str | None = None,
        passed: Sequence[str] = (),
        spare_names: Mapping[str, str] | None = None,
        proven_names: Mapping[str, str] | None = None,
        notes: Mapping[str, Any] | None = None,
        insists: bool = False,
    ) -> None:
        self.engine = engine
        self.n_answers = self.n_labels = self.n_bad = 0
        self._notes = dict(engine.notes.get("stream", {"sweep_in": SWEEP_EVENTS}))
        self._on_trial = {**(notes or {}), "stream": self._notes}
        usual = {part: part for part in prediction_parts(engine.settings)}
        self._proven_names = {**usual, **(proven_names or {})} if "stream" in engine.notes else {}
        self.reader = EventReader(engine.settings, names or {}, passed, spare_names)
        if idle is not None:
            clock.span_ticks(idle, "the idle span")
        if stamp and not self.reader.names["time"]:
            raise ValueError("a stream that ignores time cannot be stamped")
        self._idle, self._stamp = idle, stamp
        self.answer_kind: Any = (
            SetAnswer
            if engine.settings.classifies
            else interval_answer(engine.settings.level_columns)
        )
        self._passer = Passer(self.answer_kind, passed) if passed else None
        _warm_up(engine.settings)
        self._intake, self._view = intake_of(engine), view_of(engine)
        times = TimeReader(engine, self._notes, date_order, time_unit, idle)
        self._columns = ColumnMaker(self.reader, engine.settings, times, self._notes, insists)

    @property
    def n_events(self) -> int:
        return self.n_answers + self.n_labels + self.n_bad

    @property
    def unmet_field(self) -> str | None:
        """Say so if there have been predictions, and none has had a field that an option names."""
        if not (self.n_answers and self._columns.unmet):
            return None
        return f"no line has {self.reader.describe_field(next(iter(self._columns.unmet)))}"

    @property
    def misreading(self) -> str | None:
        """Say so if nothing has been answered, and the names or the format may be to blame.

        Under a wrong name for the prediction, lines can still pass for labels.
        """
        if self.n_answers or not self.n_events:
            return None
        if not self.n_labels:
            return f"no event could be used, of {counted(self.n_bad, 'line')}"
        part = self.reader.prediction_parts[0]
        name = self.reader.names[part]
        if name != self._proven_names.get(part) and (self.n_bad or name != part):
            return (
                f"no line has a prediction in {name!r}; --{part.replace('_', '-')} names the field"
            )
        return None

    def remember_names(self) -> None:
        """Put the names in the engine's notes, for later runs to start from."""
        self.engine.notes.update(self._on_trial)
        self._on_trial = {}

    def answer(self, batch: Batch) -> Answers:
        """Learn a batch, and return the answers to its predictions, in order."""
        bad: dict[int, str] = {}
        indices, events = self.reader.read(batch.lines, bad.__setitem__)
        count, answers = len(events) + len(bad), Answers()
        if events and _may_leak(events[0], batch.lines[indices[0]]):
            self._intake.warn_once(LEAK)
        start, state = 0, self._intake.state
        before, began, times = state.recent_bad_rows(), state.clock[0], list[_Times]()
        while start < len(events):
            end = len(events) if self._idle is None else start + self._notes["sweep_in"]
            piece = events[start:end]
            lines, more = self._apply(piece, indices[start:end], batch, bad, times)
            answers.extend(more)
            answers.indices += lines
            start = end
            if self._idle is not None:
                # Counted in events and saved, so that a restart sweeps at the same points.
                self._notes["sweep_in"] -= len(piece)
                if not self._notes["sweep_in"]:
                    self._sweep(self._idle)
        if bad or any(before):
            rows = _rows_of(indices, events, answers, bad, times)
            state.change(state.count_bad_rows, before, began, rows)
        if bad:
            answers.refused = {index: _shortened(bad[index]) for index in sorted(bad)}
        self.n_answers += len(answers)
        self.n_labels += count - len(answers) - len(bad)
        self.n_bad += len(bad)
        if self._on_trial and self.n_events and not self.misreading:
            self.remember_names()
        return answers

    def _apply(
        self,
        events: Sequence[Event],
        indices: Sequence[int],
        batch: Batch,
        bad: dict[int, str],
        times: list[_Times],
    ) -> tuple[Sequence[int], Iterable[Answer]]:
        """Return the lines answered, and their answers. `indices` has the line of each event.

        It adds the refusals to `bad`, and the times of the other lines to `times`.
        """
        arrivals = list(map(batch.arrival, indices)) if self._stamp else None
        good, columns = self._columns.make(
            events, arrivals, lambda place, reason: bad.__setitem__(indices[place], reason)
        )
        places, fields = take_events(
            self._intake,
            columns,
            lambda place, reason: bad.__setitem__(indices[good[place]], reason),
        )
        times.append((_picked(indices, good), columns.times))
        answered, ids = _picked(good, places), _picked(columns.ids, places)
        lines = _picked(indices, answered)
        if batch.durable and None in ids:
            ids = [
                batch.position(at) if id is None else id for id, at in zip(ids, lines, strict=True)
            ]
        answers: Iterable[Answer]
        if self.engine.settings.classifies:
            y_preds = (event.y_pred for event in _picked(events, answered))
            read = map(columns.predictions["y_pred"].__getitem__, places)
            spell = functools.partial(labels.set_answer, self.engine.settings)
            answers = map(spell, ids, *fields, y_preds, read)
        else:
            answers = map(self.answer_kind, ids, *fields)
        if self._passer:
            passed = (event.passed for event in _picked(events, answered))
            answers = map(self._passer.extend, answers, passed)
        return lines, answers

    def _sweep(self, idle: float) -> None:
        if self._view.clock == clock.NEVER:
            self._intake.warn_once(
                "No group can expire until events have a time; --stamp gives one."
            )
        self.engine.expire_groups(idle)
        self._notes["sweep_in"] = max(SWEEP_EVENTS, self._view.n_groups)


def _may_leak(event: Event, line: bytes) -> bool:
    """Say whether it is a row of a cross-validation frame whose label would be learnt at once."""
    is_prompt = event.y is not ABSENT and event.label_time is None and event.target_time is None
    return is_prompt and b'"cutoff"' in line


def _rows_of(
    indices: Sequence[int],
    events: Sequence[Event],
    answers: Answers,
    bad: Iterable[int],
    pieces: list[_Times],
) -> BatchRows:
    ys = (event.y for event in events)
    labelled = [at for at, y in zip(indices, ys, strict=True) if y not in (ABSENT, None) and y == y]
    times = np.full(indices[-1] + 1 if events else 0, np.nan)
    for lines, ticks in pieces:
        times[np.array(lines, np.int64)] = ticks
    positions = (np.array(each, np.int64) for each in (sorted(bad), labelled, answers.indices))
    return BatchRows.of(*positions, times=times)


def _picked(items: Sequence[Any], places: Sequence[int]) -> Sequence[Any]:
    """Return the items at some rising places."""
    if len(places) == len(items):
        return items
    return places if items == range(len(items)) else [items[place] for place in places]


def _shortened(reason: str) -> str:
    text = reason[:_REASON_LENGTH] + "..." * (len(reason) > _REASON_LENGTH)
    return text.encode(errors="backslashreplace").decode()


def _warm_up(settings: Settings) -> None:
    """Load the code for a prediction now. The rest is loaded by the first event that needs it."""
    engine = Engine(**settings.options())
    label: Any = next(iter(settings.classes), 0)
    value: Any = {label: 1.0} if settings.classifies else 1.0
    parts = dict.fromkeys(prediction_parts(settings), value)
    engine.predict(id="a", time=0 if intake_of(engine).needs_time else None, **parts)
    engine.status()
