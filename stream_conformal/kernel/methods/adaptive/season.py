"""A forecast series' mean residual in each *phase*: the hour, the weekday or the month.

Each phase has a running mean, which lies after the lane's `STATE`, and is 0 until it has a label.
"""

import math

from ....jit import inlined
from ....jit.pointers import Record
from ...memory import floats, resize
from .state import STATE_FLOATS

HOUR = 3.6e9  # microseconds
_DAY = 24 * HOUR
_MONTH = 365.2425 / 12 * _DAY
_RATE = 0.6


@inlined
def _cycle(lane: Record) -> tuple[int, float]:
    """Return how many phases a series with steps of this length has, and the length of each."""
    if lane.step <= 0:
        return 0, 0.0
    step = lane.lead / lane.step
    if step < _DAY / 2:
        return 24, HOUR
    if step < 4 * _DAY:
        return 7, _DAY
    return (12 if 0.8 * _MONTH < step < 7 * _MONTH else 0), _MONTH


@inlined
def _place(lane: Record, time: float) -> int:
    """Return where the lane keeps the phase of this time, or 0."""
    phases, length = _cycle(lane)
    if phases == 0 or time == -math.inf:
        return 0
    # Months differ in length, so put the boundary a week from the dates that are commonly used.
    return STATE_FLOATS + math.floor(time / length + 0.25) % phases


@inlined
def expected(lane: Record, time: float, bias: float) -> float:
    """Return how far from the bias the residuals of this phase have been."""
    place = _place(lane, time)
    if not 0 < place < lane.method.size or floats(lane.method)[place] == 0:
        return 0.0
    return floats(lane.method)[place] - bias


@inlined
def remember(lane: Record, time: float, residual: float) -> None:
    """Add a residual to its phase's mean. The address of the lane's state may change."""
    place = _place(lane, time)
    if place:
        if place >= lane.method.size:
            resize(lane.method, STATE_FLOATS + _cycle(lane)[0])
        mean = floats(lane.method)[place]
        floats(lane.method)[place] = mean + (residual - mean) * _RATE if mean else residual


@inlined
def forget(lane: Record) -> None:
    for place in range(STATE_FLOATS, lane.method.size):
        floats(lane.method)[place] = 0.0
