"""How many steps ahead a forecast looks, in the steps of its own series.

A step is the mean distance between neighbouring target times, so months of any length, days that
lose an hour and weekdays around a weekend each count as one.
"""

import math
from typing import Any

import numpy as np

from ..jit import entry, inlined

MOST_STEPS = 10_000

_LAST, _SPACING, _COUNT, _SHORTER, _WEEKENDS, FURTHEST = range(6)
NEW_SERIES = [math.nan, 0.0, 0.0, 0.0, 0.0, 0.0]
"""The last target; the mean spacing and the distances in it; a shorter one that has come once;
whether a target has fallen on a weekend; and the most steps so far."""

_DAY, _WEEK = 86_400e6, 7 * 86_400e6
_FIRST_MONDAY = 4 * _DAY
_ALIKE = 0.15  # the most by which two distances of one step differ
_SLACK = 0.3  # of a step; any more counts as a further one
_SETTLED = 3


@inlined
def _without_weekends(time: float) -> float:
    weeks = math.floor((time - _FIRST_MONDAY) / _WEEK)
    return weeks * 5 * _DAY + min(time - _FIRST_MONDAY - weeks * _WEEK, 5 * _DAY)


@inlined
def _learn(series: Any, target: float) -> None:
    distance, spacing = abs(target - series[_LAST]), series[_SPACING]
    series[_LAST] = target
    if (target - _FIRST_MONDAY) % _WEEK >= 5 * _DAY:
        series[_WEEKENDS] = 1.0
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
def steps_ahead(series: Any, time: float, target: float) -> int:
    """Learn from a forecast, and return its steps ahead, or 0 if they pass `MOST_STEPS`."""
    _learn(series, target)
    spacing, lead = series[_SPACING], target - time
    if spacing <= (1 + _ALIKE) * _DAY and not series[_WEEKENDS]:
        lead = _without_weekends(target) - _without_weekends(time)
    steps = lead / spacing - _SLACK if spacing > 0 else 1.0
    if steps > MOST_STEPS:
        return 0
    count = max(1, math.ceil(steps))
    series[FURTHEST] = max(series[FURTHEST], float(count))
    return count


@entry("void(f8[:, ::1], given(i8), given(f8), given(f8), i8[::1])")
def count_steps(
    table: np.ndarray, codes: np.ndarray, times: np.ndarray, targets: np.ndarray, steps: np.ndarray
) -> None:
    """Do the same for rows in order. `codes` has each one's series, as a row of `table`."""
    for row in range(len(steps)):
        series = table[codes[row]]
        last, spacing, count, shorter, weekends = series[:FURTHEST]
        steps[row] = steps_ahead(series, times[row], targets[row])
        if not steps[row]:  # a refused row teaches nothing
            series[_LAST], series[_SPACING], series[_COUNT] = last, spacing, count
            series[_SHORTER], series[_WEEKENDS] = shorter, weekends
