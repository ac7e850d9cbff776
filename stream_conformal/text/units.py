"""What a time that is a number counts: an epoch's units, days, or the digits of a date."""

import math
import numbers
from collections import Counter
from typing import Any

import numpy as np

from . import clock, digits

DIGITS = "digits"
"""The unit of dates such as 20240131."""

TICKS = {"d": 86_400e6, "h": 3600e6, "min": 60e6, "s": 1e6, "ms": 1e3, "us": 1.0, "ns": 1e-3}
UNITS = (*TICKS, DIGITS)
ASK = "say what they count with --time-unit, such as d, s or ns"

NEAR = 30 * TICKS["d"]
"""An epoch number that falls this close to the clock needs no second reading."""

EARLIEST_EPOCH = 1e8
"""A smaller number would be a time before 1973, so it counts from some start of the user's."""

_FIRST_HOUR = 1900_01_01_00  # ten digits below this are taken for epoch seconds
_YEAR = 365.25 * TICKS["d"]
_SAMPLE = 128  # of a batch's numbers, to try as dates
# Plain counting gives 12 numbers in a row that pass for months, and 24 that pass for hours.
_DATES_TO_BE_SURE = {6: 13, 8: 1, 10: 25, 12: 1, 14: 1}


def ticks(times: np.ndarray, unit: str | None) -> np.ndarray:
    """Return microseconds, or NaN for digits that are no date. With no unit, size tells it."""
    if unit in TICKS:
        return np.rint(times * TICKS[unit])
    result = clock.ticks_of_numbers(times)
    if unit == DIGITS:  # beside dates, another column may have epoch numbers
        is_date = abs(times) < EARLIEST_EPOCH
        for width in (10, 12, 14):
            is_date |= digits.has_year(times, width) & (times >= _FIRST_HOUR)
        result[is_date] = digits.ticks_of_all(times[is_date])
    return result


def unit_near(number: float, now: float) -> str | None:
    """Return the unit in which a number carries on from the clock, if there is one."""
    if now == clock.NEVER:
        is_proof = _DATES_TO_BE_SURE.get(digits.width_of(number) or 0) == 1
        return DIGITS if is_proof and not math.isnan(digits.ticks(number)) else None
    gap = abs(clock.ticks(number) - now)
    if width := digits.width_of(number):
        start_of_year = (number // 10 ** (width - 4) - 1970) * _YEAR
        if abs(start_of_year - now) + _YEAR < min(gap, 20 * _YEAR):
            return DIGITS
    if min(number, now) >= clock.EPOCH_LIMITS[0] / 10:
        for unit in ("s", "ms", "us", "ns"):
            if 0.5 < number * TICKS[unit] / now < 2:
                return unit
    return None


def ticks_near(time: Any, now: float) -> float:
    """Convert one event's time, given the engine's clock."""
    moment = clock.ticks(time)
    if abs(moment - now) < NEAR or not isinstance(time, numbers.Real):
        return moment
    unit = unit_near(number := float(time), now)
    if unit == DIGITS and math.isnan(moment := digits.ticks(number)):
        raise ValueError(f"time {digits.fault(number)}")
    if unit in TICKS and number >= clock.EPOCH_LIMITS[0]:
        return float(round(number * TICKS[unit]))
    return moment


def spelling(time: Any) -> int:
    """Return the `clock` style of an engine's first time."""
    if isinstance(time, numbers.Real):
        return clock.NAIVE if unit_near(float(time), clock.NEVER) else clock.NUMBER
    return clock.NAIVE if getattr(time, "tzinfo", None) is None else clock.AWARE


class Survey:
    """Gathers, a batch at a time, what the numbers in a log's time columns show of their unit."""

    def __init__(self) -> None:
        self.count, self.least, self.most = 0, math.inf, -math.inf
        self._first = math.nan
        self._just_under, self._just_over = np.zeros((2, len(clock.EPOCH_LIMITS)), bool)
        self._counts, self._n_dates = Counter[str](), Counter[str]()
        self._dates: dict[int, set[float]] = {}

    def add(self, times: np.ndarray, column: str = "") -> None:
        least, most = float(times.min(initial=math.inf)), float(times.max(initial=-math.inf))
        if not math.isfinite(most - least):
            if len(times := times[np.isfinite(times)]):
                self.add(times, column)
            return
        self._first = self._first if self.count else float(times[0])
        self.count += len(times)
        self._counts[column] += len(times)
        self.least, self.most = min(self.least, least), max(self.most, most)
        for place, limit in enumerate(clock.EPOCH_LIMITS):
            if least < 10 * limit and most >= limit / 10:
                near = times[(times >= limit / 10) & (times < 10 * limit)]
                self._just_under[place] |= (near < limit).any()
                self._just_over[place] |= (near >= limit).any()
        for width in digits.WIDTHS:
            if least < 2.1 * 10 ** (width - 1) and most >= 1.8 * 10 ** (width - 1):
                self._add_dates(times, column, width)

    def _add_dates(self, times: np.ndarray, column: str, width: int) -> None:
        sample = times[:: len(times) // _SAMPLE + 1]
        likely = sample[digits.has_year(sample, width)]
        if 2 * len(likely) > len(sample):
            dates = likely[~np.isnan(digits.ticks_of_all(likely))]
            self._n_dates[column] += len(times) * len(dates) // len(sample)
            self._dates.setdefault(width, set()).update(dates.tolist())

    @property
    def _are_dates(self) -> bool:
        is_sure = (len(found) >= _DATES_TO_BE_SURE[width] for width, found in self._dates.items())
        return any(is_sure) and any(n > 0.9 * self._counts[c] for c, n in self._n_dates.items())

    @property
    def _crosses_units(self) -> bool:
        """Whether the numbers count through a size at which epoch numbers change their unit."""
        return bool((self._just_under & self._just_over).any())

    @property
    def mixes_units(self) -> bool:
        """Whether epoch numbers of several units may be among them."""
        return any(self.least < limit <= self.most for limit in clock.EPOCH_LIMITS)

    def unit(self, now: float) -> str | None:
        """Return one unit for all the numbers, or None if each one's size can tell its own.

        The true unit of a long count is unknown. Any keeps its order, and a fine one keeps its
        steps from looking like leaps.
        """
        near = unit_near(self._first, now) if self.count and now != clock.NEVER else None
        counts_on = abs(self._first * TICKS["s"] - now) < NEAR
        if near == DIGITS or (self._are_dates and not counts_on):
            return DIGITS
        if near and (self._crosses_units or abs(clock.ticks(self._first) - now) > now / 2):
            return near if self.most >= clock.EPOCH_LIMITS[0] else None
        if self._crosses_units:
            return "us" if self.most < clock.EPOCH_LIMITS[-1] else "ns"
        return None

    def doubt(self, span: float, now: float, *, is_whole: bool) -> str | None:
        """Say why the unit is unclear, if it matters to a window or an age of `span` ticks.

        Unless the log `is_whole`, more may follow, so only a span of days raises a doubt.
        """
        if span == math.inf or not self.count or self.unit(now) == DIGITS:
            return None
        times = f"times such as {self.most:.15g}"
        if self._crosses_units:
            return f"{times} count from {self.least:.15g}, so their size does not tell their unit"
        is_short = (self.most - self.least) * TICKS["s"] < span
        if self.most < EARLIEST_EPOCH and is_short and (is_whole or span >= TICKS["d"]):
            return f"{times} may be days or seconds, and a timed window or an age limit must know"
        return None
