"""How many steps ahead a forecast looks, in the steps of its own series.

A step is the mean distance between neighbouring target times, so months of any length, days that
lose an hour and working days around a weekend each count as one.

Holidays and trading hours follow no such rule. They show when a series that always forecasts steps
1 to n seems to look further on its n-th row. From then on its rows are counted in order.
"""

import math
from typing import Any

import numpy as np

from ..jit import entry, inlined

MOST_STEPS = 10_000

_LAST, _CUTOFF, _FIRST, _ANCHOR = range(4)
"""Places in a series' list of floats: the last target; the time of its forecast; the first target
forecast at that time; and the first target ever."""
_SPACING, _COUNT, _SHORTER = range(4, 7)
"""The mean distance between targets; how many distances that averages; and the last shorter one."""
_WEEKENDS, _OPEN, _PASSED, FURTHEST = range(7, 11)
"""Whether a target has fallen on a weekend; the days of the week, as bits, on which one has fallen
and that have been passed over; and the most steps so far."""
_ROWS, _STEPS, _WIDTH, _FULL, _CLOSES = range(11, 16)
"""The rows of the last cutoff, and the steps of its last row; the most rows that a cutoff has had
with no gap, and how many have had that; and whether the series has shown a holiday or a night."""
NEW_SERIES = [math.nan] * 4 + [0.0] * 12

_SECOND, _DAY, _WEEK = 1e6, 86_400e6, 7 * 86_400e6
_FIRST_MONDAY = 4 * _DAY
_ALIKE = 0.15  # two distances within this share of each other are the same step
_SLACK = 0.3  # a lead may pass a whole number of steps by this much, and not be rounded up
_SETTLED = 3  # after this many distances, a shorter one must come twice to be believed
_EARLY = _DAY / 8  # allows for daylight saving time
_EVERY_DAY = 2**7 - 1


@inlined
def _without_weekends(time: float) -> float:
    weeks = math.floor((time - _FIRST_MONDAY) / _WEEK)
    return weeks * 5 * _DAY + min(time - _FIRST_MONDAY - weeks * _WEEK, 5 * _DAY)


@inlined
def _in_digits(time: float) -> float:
    """Count the months up to a time written as 202101, or return NaN.

    Such a number comes here as seconds if there were too few of them to be sure of dates.
    """
    year, month = time / _SECOND // 100, time / _SECOND % 100
    is_month = 1900 <= year < 3000 and 1 <= month <= 12 and month % 1 == 0
    return 12 * year + month if is_month else math.nan


@inlined
def _is_in_digits(series: Any, start: float, end: float) -> bool:
    """The first target must look like a date too, since a counter may pass through some."""
    return _in_digits(series[_ANCHOR]) > 0 and _in_digits(start) + _in_digits(end) > 0


@inlined
def _distance(series: Any, start: float, end: float) -> float:
    if _is_in_digits(series, start, end):
        return abs(_in_digits(end) - _in_digits(start)) * _SECOND
    return abs(end - start)


@inlined
def _day(series: Any, time: float) -> int:
    """Number the days from the first target, which suits any time zone."""
    return math.floor(min(max((time - series[_ANCHOR] + _EARLY) / _DAY, -1e15), 1e15))


@inlined
def _learn_week(series: Any, start: float, target: float) -> None:
    if (target - _FIRST_MONDAY) % _WEEK >= 5 * _DAY:
        series[_WEEKENDS] = 1.0
    if series[_OPEN] < _EVERY_DAY:
        first, last = _day(series, start), _day(series, target)
        series[_OPEN] = float(int(series[_OPEN]) | 1 << last % 7)
        for day in range(first + 1, last if last - first <= 3 else first):
            series[_PASSED] = float(int(series[_PASSED]) | 1 << day % 7)


@inlined
def _days_off(series: Any, time: float, target: float) -> int:
    """Count the days in between that fall on weekdays which the series has always skipped."""
    off, count = int(series[_PASSED]) & ~int(series[_OPEN]), 0
    if off:
        first, last = _day(series, time), _day(series, target) - 1
        for day in range(7):
            count += (off >> day & 1) * ((last - day) // 7 - (first - day) // 7)
    return max(count, 0)


@inlined
def _learn(series: Any, time: float, target: float) -> None:
    last, series[_LAST] = series[_LAST], target
    if last != last:
        series[_ANCHOR] = target
    _learn_week(series, last if time < last < target else time, target)
    _learn_spacing(series, _distance(series, last, target))
    if time != series[_CUTOFF]:  # its first target neighbours that of the cutoff before
        _learn_spacing(series, _distance(series, series[_FIRST], target))
        series[_CUTOFF], series[_FIRST] = time, target


@inlined
def _learn_spacing(series: Any, distance: float) -> None:
    spacing = series[_SPACING]
    if not distance > 0:
        return
    if abs(distance - spacing) <= _ALIKE * spacing:
        series[_COUNT] += 1
        series[_SPACING] += (distance - spacing) / series[_COUNT]
    elif distance < spacing or spacing == 0:
        # One mistyped target must not renumber a settled series.
        if series[_COUNT] < _SETTLED or abs(distance - series[_SHORTER]) <= _ALIKE * distance:
            series[_SPACING], series[_COUNT] = distance, 1.0
        series[_SHORTER] = distance


@inlined
def _by_calendar(series: Any, time: float, target: float) -> float:
    spacing, lead = series[_SPACING], target - time
    if _is_in_digits(series, time, target):
        lead = _distance(series, time, target)
    elif abs(spacing - _DAY) <= _ALIKE * _DAY:
        lead -= _DAY * _days_off(series, time, target)
    elif spacing < _DAY and not series[_WEEKENDS]:
        lead = _without_weekends(target) - _without_weekends(time)
    steps = min(lead / spacing - _SLACK, MOST_STEPS + 1.0) if spacing > 0 else 1.0
    return float(math.ceil(max(steps, 0.0)))


@inlined
def _learn_width(series: Any, steps: float) -> None:
    """Compare a row's place in its cutoff with its steps by the calendar."""
    rows, width = series[_ROWS], series[_WIDTH]
    if rows > width:
        series[_FULL] = series[_CLOSES] = 0.0
        if steps == rows:
            series[_WIDTH], series[_FULL] = rows, 1.0
    elif rows == width and steps == rows:
        series[_FULL] += 1
    elif rows == width > 1 and series[_FULL] > 1:
        series[_CLOSES] = 1.0


@inlined
def steps_ahead(series: Any, time: float, target: float) -> int:
    """Learn from a forecast, and return its steps ahead, or 0 if they pass `MOST_STEPS`."""
    cutoff, first, last = series[_CUTOFF], series[_FIRST], series[_LAST]
    _learn(series, time, target)
    steps = in_order = max(1.0, _by_calendar(series, time, target))
    if steps > MOST_STEPS:
        return 0
    if time != cutoff:
        series[_ROWS] = 1.0
        if time == first and target <= last:  # it has moved on a step, so count back from the last
            in_order = max(1.0, series[_STEPS] - 1 - _by_calendar(series, target, last))
    elif target > last:
        series[_ROWS], in_order = series[_ROWS] + 1, series[_STEPS] + 1
    else:  # the cutoff's rows are coming again
        in_order = 1.0 if target == first else series[_STEPS] - (target < last)
        series[_ROWS] = max(1.0, min(steps, in_order))
    if time != cutoff or target > last:
        _learn_width(series, steps)
    if series[_CLOSES]:
        steps = max(1.0, min(steps, in_order))
    series[_STEPS], series[FURTHEST] = steps, max(series[FURTHEST], steps)
    return int(steps)


@entry("void(f8[:, ::1], given(i8), given(f8), given(f8), i8[::1])")
def count_steps(
    table: np.ndarray, codes: np.ndarray, times: np.ndarray, targets: np.ndarray, steps: np.ndarray
) -> None:
    """Do the same for rows in order. `codes` has each one's series, as a row of `table`.

    Its last row is working space.
    """
    before = table[len(table) - 1]
    for row in range(len(steps)):
        series = table[codes[row]]
        for place in range(len(series)):
            before[place] = series[place]
        steps[row] = steps_ahead(series, times[row], targets[row])
        for place in range(0 if steps[row] else len(series)):  # undo a refused row
            series[place] = before[place]
