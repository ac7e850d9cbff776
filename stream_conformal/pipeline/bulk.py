"""The fast way through heavy traffic in which each line brings its own label."""

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from ..engine.engine import Engine
from ..jit import compiled
from ..kernel import batch
from ..kernel.layout import STATES
from ..support import arrays
from ..text import clock
from .answers import Answer, IntervalAnswer
from .events import ABSENT, Event, moment, prediction_parts

LEAST_EVENTS = 200
"""Below this, building a table costs more than it saves."""

# Drawing a window again costs what a table saves on 50 events, and on one more for 20 scores.
_EVENTS_PER_REDRAW, _SCORES_PER_EVENT = 50, 20
_STATES = np.array(STATES, object)


class Bulk:
    """Hands events to `Engine.process`, wherever that does just what single calls would."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._parts = (*prediction_parts(engine.settings), "y")
        self._applies = type(engine.settings.score) in batch.FORMULAS
        self._streak = 0.0
        """How many events in a row have suited a table, or infinity once they go as one."""
        if self._applies:
            compiled(batch.intervals)

    def answer(self, events: Sequence[Event]) -> list[Answer | None] | None:
        """Return the answers, or None, having changed nothing, if the events do not suit."""
        streak, self._streak = self._streak + len(events), 0
        if not self._applies or len(events) < LEAST_EVENTS or events[0].y is ABSENT:
            return None
        try:
            table = self._table(events)
            if not self._pays_to_change(streak):
                self._streak = streak
                return None
            group = "group" if "group" in table.schema.names else None
            answered = self._engine.process(table, group=group, strict=True)
        except (ValueError, TypeError, OverflowError):
            return None
        self._streak = math.inf
        lowers, uppers, states = (answered[name].chunk(0) for name in ("lower", "upper", "state"))
        fields = (
            [event.id for event in events],
            arrays.raw(lowers, np.float64).tolist(),
            arrays.raw(uppers, np.float64).tolist(),
            _STATES[arrays.raw(states.indices, np.int8)].tolist(),
        )
        return list(map(IntervalAnswer, *fields))

    def _pays_to_change(self, streak: float) -> bool:
        """Changing between tables and calls redraws each window, so mixed traffic must not."""
        store = self._engine.roster.store
        spare = streak - _EVENTS_PER_REDRAW * store.count
        if spare < 0 or spare == math.inf:
            return spare > 0
        return spare * _SCORES_PER_EVENT > store.lanes["ring"]["count"][: store.count].sum()

    def _table(self, events: Sequence[Event]) -> pa.Table:
        """Raises for events that a table would order, count or group in another way."""

        def field(part: str) -> list[Any]:
            return list(map(operator.attrgetter(part), events))

        table = {}
        for part in self._parts:
            values = np.fromiter(field(part), float, len(events))
            if not np.isfinite(values).all():
                raise ValueError(f"{part} is missing")
            table[part] = arrays.from_numpy(values, pa.float64())
        if field("label_time").count(None) < len(events):
            raise ValueError("a label is delayed")
        groups, times = field("group"), field("time")
        distinct = set(groups)
        if not distinct <= self._engine.roster.groups.keys():
            raise ValueError("a group is new")
        if distinct != {None}:
            table["group"] = pa.array(groups)
        if times.count(None) < len(events):
            table["time"] = self._times(times)
        return pa.Table.from_arrays(list(table.values()), list(table))

    def _times(self, times: list[Any]) -> pa.Array:
        if set(map(type, times)) == {float}:
            ticks = clock.ticks_of_numbers(np.array(times))
        else:
            ticks = np.array([clock.ticks(moment(time)) for time in times])
        started = self._engine.roster.clock[0] != clock.NEVER
        if not (started and (np.abs(ticks) < 2**62).all() and (ticks[1:] >= ticks[:-1]).all()):
            raise ValueError("the times are out of order")
        return arrays.from_numpy(ticks.astype(np.int64), pa.timestamp("us"))
