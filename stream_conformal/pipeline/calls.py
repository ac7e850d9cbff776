"""Events as calls on an engine, one at a time."""

import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ..engine.engine import Engine
from ..engine.keys import group_key
from ..engine.tables.screening import MAX_QUEUED
from ..text import clock
from ..text.labels import label_of
from . import labels
from .answers import Answer, IntervalAnswer
from .events import ABSENT, Event, moment, prediction_parts


class Calls:
    """A prediction is `predict`, a label is `observe`, and a line with both is `step`."""

    def __init__(self, engine: Engine, names: Mapping[str, str]) -> None:
        self._engine, self._names = engine, names
        self._parts = prediction_parts(engine.settings)

    def answer(
        self, events: Sequence[Event], on_bad_event: Callable[[int, str], None]
    ) -> list[Answer | None]:
        """Return an item for each event, which is None unless it is a good prediction."""
        # This loop is most of the cost of a line, so it is flat and calls what `predict` calls.
        engine, classifies = self._engine, self._engine.settings.classifies
        submit, receive, step = engine.join.submit, engine.join.receive, engine.step
        prediction_of = operator.attrgetter(self._parts[0])
        input_parts = [part for part in self._parts if part != "y_pred"]
        reads_y_pred = "y_pred" in self._parts
        answers: list[Answer | None] = [None] * len(events)
        inputs: dict[str, Any] = {}
        issued: Any
        for index, event in enumerate(events):
            try:
                id, y, y_pred, time = event.id, event.y, prediction_of(event), event.time
                if time is None and y_pred is None:
                    time = event.label_time
                if type(time) is str:
                    time = moment(time)
                if classifies:
                    y, y_pred = label_of(y), y_pred and labels.probabilities_of(y_pred)
                if y_pred is None:
                    if id is None or y is ABSENT:
                        raise ValueError(self._what_is_missing(y))
                    receive(id, y, None if time is None else engine.roster.ticks(time))
                    continue
                if input_parts:
                    inputs = {part: getattr(event, part) for part in input_parts}
                    y_pred = y_pred if reads_y_pred else None
                if y is ABSENT or (id is not None and (y is None or y != y)):
                    now = None if time is None else engine.roster.ticks(time)
                    issued = engine.rule.answer(submit(y_pred, inputs, event.group, now, id))
                elif event.label_time is None:
                    issued = step(y_pred, y, group=event.group, time=time, **inputs)
                else:
                    issued = self._step_later(event, y_pred, inputs, y, time)
                answers[index] = (
                    labels.set_answer(id, issued, event.y_pred)
                    if classifies
                    else IntervalAnswer(id, issued.lower, issued.upper, issued.state)
                )
            except ValueError as error:
                on_bad_event(index, str(error))
        return answers

    def _step_later(
        self, event: Event, y_pred: Any, inputs: dict[str, Any], y: Any, time: Any
    ) -> Any:
        """Issue an answer and keep its label back until `label_time`, as for a row of a log."""
        engine, roster = self._engine, self._engine.roster
        now, due = engine.roster.ticks(time), clock.ticks(moment(event.label_time))
        if now is None:
            raise ValueError(f"{self._names['label_time']} needs a time beside it")
        if roster.store.core["queue"]["count"] >= MAX_QUEUED:
            roster.advance(now)
            if roster.store.core["queue"]["count"] >= MAX_QUEUED:
                raise ValueError(f"{MAX_QUEUED:,} labels await their time, which is the limit")
        roster.check_room(group_key(event.group), now)
        ticket = engine.rule.issue(y_pred, event.group, inputs, now, y)
        engine.rule.learn(ticket, y, due)
        roster.counts["early_labels"] += due < now
        return engine.rule.answer(ticket)

    def _what_is_missing(self, y: Any) -> str:
        part = self._parts[0]
        prediction, id, label = (repr(self._names[name]) for name in (part, "id", "y"))
        if y is ABSENT:
            options = f"--{part.replace('_', '-')} and --y"
            return f"neither {prediction} nor {label} is there; {options} name other fields"
        return f"a label needs {id} or {prediction} beside it"
