"""The times of a stream's lines. Its first number settles the unit of all the others."""

import math
from typing import Any

import numpy as np

from ..engine import Engine, view_of
from ..text import clock, digits, units
lazy from ..text.times import read_times

_NOTE = "time_unit"
_EPOCH, _SECONDS = "epoch", "seconds from a start"
"""What the first number can show, besides `units.DIGITS`."""


class TimeReader:
    """`notes` keeps what the first number showed. `unit` is the user's own word on it."""

    def __init__(
        self,
        engine: Engine,
        notes: dict[str, Any],
        date_order: str | None,
        unit: str | None,
        idle: float | None,
    ) -> None:
        self._view, self._notes = view_of(engine), notes
        self._date_order, self._given = date_order, unit
        self._span = min(
            engine.settings.window.ticks, engine.settings.max_age_ticks, (idle or math.inf) * 1e6
        )

    @property
    def _unit(self) -> str | None:
        return self._given or self._notes.get(_NOTE)

    def style(self, times: list[Any]) -> int:
        """Return the `clock` style of a stream that starts with these."""
        if self._unit == units.DIGITS:
            return clock.NAIVE
        return clock.AWARE if str in map(type, times[:100]) else clock.NUMBER

    def ticks(self, times: list[Any], bad: dict[int, str]) -> np.ndarray:
        """Return NaN where there is no time, and put the reason for each bad one in `bad`."""
        if not times or (times[0] is None and times.count(None) == len(times)):
            return np.full(len(times), math.nan)
        kinds = set(map(type, times))
        if str not in kinds:
            return self._of_numbers(np.array(times, float), bad)
        if kinds == {str}:
            ticks, numbers, reasons = read_times(times, self._date_order)
        else:
            texts = [time if type(time) is str else "" for time in times]
            ticks, numbers, reasons = read_times(texts, self._date_order)
            given = np.array([None if type(time) is str else time for time in times], float)
            numbers = np.where(np.isnan(given), numbers, given)
        bad |= reasons
        is_number = ~np.isnan(numbers)
        return (
            np.where(is_number, self._of_numbers(numbers, bad), ticks) if is_number.any() else ticks
        )

    def _of_numbers(self, numbers: np.ndarray, bad: dict[int, str]) -> np.ndarray:
        for position in np.flatnonzero(np.isfinite(numbers)).tolist() if not self._unit else ():
            if doubt := self._settle(numbers[position : position + 1]):
                bad[position] = f"{doubt}: {units.ASK}"
            else:
                break
        unit = self._unit
        ticks = units.ticks(numbers, unit if unit in units.UNITS else None)
        is_bad = ~(np.isfinite(ticks) | np.isnan(numbers))
        if unit == _SECONDS:
            is_bad |= numbers >= clock.EPOCH_LIMITS[0]
        for position in np.flatnonzero(is_bad).tolist():
            bad[position] = _fault(numbers.item(position), unit)
        return ticks

    def _settle(self, first: np.ndarray) -> str | None:
        """Note the unit that this number shows, or say why it is unclear."""
        survey, now = units.Survey(), self._view.clock
        survey.add(first)
        if now == clock.NEVER and (doubt := survey.doubt(self._span, now, is_whole=False)):
            return doubt
        is_small = 0 <= first[0] < units.EARLIEST_EPOCH
        self._notes[_NOTE] = survey.unit(now) or (_SECONDS if is_small else _EPOCH)
        return None


def _fault(number: float, unit: str | None) -> str:
    if math.isinf(number) or unit not in (_SECONDS, units.DIGITS):
        return f"a time must be finite, got {number!r}"
    if unit == _SECONDS:
        return f"{number:.15g} is too large for seconds, as earlier times were read: {units.ASK}"
    return f"{digits.fault(number)}; if they are not, {units.ASK}"
