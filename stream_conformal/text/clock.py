"""Event time. Inside the engine it is a float count of microseconds since the epoch."""

import datetime as dt
import math
import numbers
from typing import Any

import numpy as np

Time = dt.datetime | dt.date | np.datetime64 | float
Span = dt.timedelta | float

NEVER = -math.inf
"""The clock before any event has carried a time."""

AWARE, NAIVE, NUMBER = 0, 1, 2
"""How the user spells times, so that alarms can spell them the same way."""

_EPOCH = dt.datetime(1970, 1, 1)
_EPOCH_UTC = _EPOCH.replace(tzinfo=dt.UTC)
_TICK = dt.timedelta(microseconds=1)

# As seconds 1e11 is the year 5138, and as milliseconds it is 1973, so size tells the unit.
EPOCH_LIMITS = (1e11, 1e14, 1e17)
_EPOCH_UNITS = tuple(zip((*EPOCH_LIMITS, math.inf), (1e6, 1e3, 1.0, 1e-3), strict=True))
_LIMITS, _FACTORS = np.array(_EPOCH_UNITS).T.copy()


def ticks(time: Any) -> float:
    """Convert a datetime (naive means UTC), a date or an epoch number."""
    if (type(time) is float or type(time) is int) and -1e11 < time < 1e11:
        return float(round(time * 1e6))
    if isinstance(time, dt.datetime):
        if time == time:  # pandas' NaT is a datetime
            return float((time - (_EPOCH if time.tzinfo is None else _EPOCH_UTC)) // _TICK)
    elif isinstance(time, (float, int, numbers.Real)):
        for limit, factor in _EPOCH_UNITS:
            if abs(float(time)) < limit:
                return float(round(float(time) * factor))
    elif isinstance(time, dt.date):
        return ticks(dt.datetime(time.year, time.month, time.day))
    elif isinstance(time, np.datetime64) and not np.isnat(time):
        return float(time.astype("datetime64[us]").astype(np.int64))
    raise ValueError(f"time must be a datetime or a finite epoch number, got {time!r}")


def ticks_of_numbers(times: np.ndarray) -> np.ndarray:
    """Convert a column of epoch numbers as `ticks` converts one."""
    return np.rint(times * _FACTORS[_LIMITS[:-1].searchsorted(np.abs(times), side="right")])


def span_ticks(span: Any, name: str) -> float:
    """Convert a timedelta or a number of seconds, which must be positive."""
    if isinstance(span, np.timedelta64):
        span = float(span / np.timedelta64(1, "s"))
    seconds = span.total_seconds() if isinstance(span, dt.timedelta) else span
    if not (isinstance(seconds, numbers.Real) and 1e-6 <= float(seconds) < math.inf):
        raise ValueError(f"{name} must be a positive timedelta or number of seconds, got {span!r}")
    return float(round(float(seconds) * 1e6))


def spell(moment: float, style: int) -> dt.datetime | float | None:
    """Turn ticks back into a datetime, or into seconds for a user who counts in numbers."""
    if not math.isfinite(moment):
        return None
    if style == NUMBER or not -6e16 < moment < 2.5e17:  # outside the years that datetime holds
        return moment / 1e6
    return (_EPOCH if style == NAIVE else _EPOCH_UTC) + _TICK * int(moment)
