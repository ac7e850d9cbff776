"""Decoded lines as the columns that the engine takes."""

import itertools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..engine import Events, Settings
from ..text import clock
from ..text.labels import label_of
from . import labels
from .events import ABSENT, Event, EventReader
from .times import TimeReader

_MET = "fields_met"

Refuse = Callable[[int, str], None]


def _field(events: Sequence[Event], name: str) -> list[Any]:
    return list(map(operator.attrgetter(name), events))


def _are_none(values: list[Any]) -> np.ndarray:
    if all(map(operator.is_not, values, itertools.repeat(None))):
        return np.zeros(len(values), bool)
    return np.array([value is None for value in values])


class ColumnMaker:
    """`notes` keeps the fields of the group and the context that some line has ever had.

    Until a line has had such a field, its name may be mistyped. If this `insists`, a prediction
    without it is refused meanwhile, so that groups are not learnt as one.
    """

    def __init__(
        self,
        reader: EventReader,
        settings: Settings,
        times: TimeReader,
        notes: dict[str, Any],
        insists: bool,
    ) -> None:
        self._notes, self._insists = notes, insists
        self._reader, self._settings, self._times = reader, settings, times
        self.unmet = dict.fromkeys(reader.named_parts)
        """The parts that the user named as a group or as context, and that no line has had."""
        self._unproven = [p for p in self.unmet if reader.names[p] not in notes.get(_MET, ())]

    def make(
        self, events: Sequence[Event], arrivals: Sequence[float] | None, refuse: Refuse
    ) -> tuple[Sequence[int], Events]:
        """Return the positions of the events that could be read, and their columns."""
        bad = self._check_fields(events)
        made = self._make(events, arrivals, bad)
        if not bad:
            return range(len(events)), made
        for position, reason in bad.items():
            refuse(position, reason)
        good = [position for position in range(len(events)) if position not in bad]
        arrivals = arrivals and [arrivals[position] for position in good]
        return good, self._make([events[position] for position in good], arrivals, bad)

    def _check_fields(self, events: Sequence[Event]) -> dict[int, str]:
        """Note the fields that come for the first time, and return any refusals before that."""
        bad, reader = {}, self._reader
        for part in list(self._unproven):
            for position, event in enumerate(events):
                if getattr(event, part) is not ABSENT:
                    self._unproven.remove(part)
                    self._notes[_MET] = sorted({*self._notes.get(_MET, ()), reader.names[part]})
                    break
                if self._insists and getattr(event, reader.prediction_parts[0]) is not None:
                    bad[position] = (
                        f"no event has yet had {reader.describe_field(part)}: "
                        "correct that name, or send the field, as null if it has no value"
                    )
        return bad

    def _make(
        self, events: Sequence[Event], arrivals: Sequence[float] | None, bad: dict[int, str]
    ) -> Events:
        predictions = {part: _field(events, part) for part in self._reader.prediction_parts}
        ys = [event.y for event in events]
        mentions_label = np.ones(len(ys), bool)
        if not all(map(operator.is_not, ys, itertools.repeat(ABSENT))):
            mentions_label = np.array([y is not ABSENT for y in ys])
            ys = [None if y is ABSENT else y for y in ys]
        if self._settings.classifies:
            ys = list(map(label_of, ys))
            predictions["y_pred"] = labels.read_all(predictions["y_pred"], self._settings, bad)

        given = [event.time for event in events]
        times, stamped = self._times.ticks(given, bad), []
        if arrivals is not None:
            stamped = np.isnan(times).tolist()
            times[stamped] = clock.ticks_of_numbers(np.array(arrivals, float)[stamped])
        dues = self._times.ticks([event.label_time for event in events], bad)
        if not np.isnan(dues).all():
            self._place_label_times(next(iter(predictions.values())), ys, times, dues, bad)
        return Events(
            ids=[event.id for event in events],
            groups=self._groups(events),
            predictions=predictions,
            ys=ys,
            mentions_label=mentions_label,
            times=times,
            dues=dues,
            targets=self._times.ticks([event.target_time for event in events], bad),
            stamped=stamped,
            time_style=self._times.style(given),
            describe_gap=self._reader.describe_gap,
            context={
                name: self._named(events, part) for part, name in self._reader.context_parts.items()
            },
        )

    def _place_label_times(
        self,
        firsts: list[Any],
        ys: list[Any],
        times: np.ndarray,
        dues: np.ndarray,
        bad: dict[int, str],
    ) -> None:
        """A `label_time` delays the label beside a prediction, and is the time of one alone."""
        alone = _are_none(firsts)
        times[alone & np.isnan(times)] = dues[alone & np.isnan(times)]
        if self._settings.classifies:
            is_missing = np.array([y is None or y != y for y in ys])
        else:
            is_missing = np.isnan(np.array(ys, float))
        dues[alone | is_missing] = math.nan
        for position in np.flatnonzero(np.isnan(times) & ~np.isnan(dues)).tolist():
            bad.setdefault(position, f"{self._reader.names['label_time']} needs a time beside it")

    def _named(self, events: Sequence[Event], part: str) -> list[Any]:
        values = _field(events, part)
        if part in self.unmet and values.count(ABSENT) < len(values):
            del self.unmet[part]
        return [None if value is ABSENT else value for value in values]

    def _groups(self, events: Sequence[Event]) -> list[Any]:
        read = self._named if self._reader.needs_groups else _field
        columns = [read(events, part) for part in self._reader.group_parts]
        if len(columns) > 1:
            return list(zip(*columns, strict=True))
        return columns[0] if columns else [None] * len(events)
