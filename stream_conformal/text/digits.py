"""Dates written as one number, from 202401 through 20240131 to 20240131093000."""

import datetime as dt
import math

import numpy as np

WIDTHS = (6, 8, 10, 12, 14)

_EPOCH, _TICK = dt.datetime(1970, 1, 1), dt.timedelta(microseconds=1)
_START_OF_YEAR = "00000101000000"


def has_year(numbers: np.ndarray | float, width: int) -> np.ndarray | bool:
    """Say which numbers have so many digits, and start with a year from 1800 to 2099."""
    scale = 10.0 ** (width - 4)
    return (numbers >= 1800 * scale) & (numbers < 2100 * scale)


def width_of(number: float) -> int | None:
    """Return the count of digits of a number that starts like a date."""
    return next((width for width in WIDTHS if has_year(number, width)), None)


def ticks(number: float) -> float:
    """Return microseconds since 1970, or NaN if the digits are no date.

    >>> ticks(19700102), ticks(197001010001), ticks(20240231)
    (86400000000.0, 60000000.0, nan)
    """
    if number % 1 or len(text := str(int(number))) not in WIDTHS:
        return math.nan
    text += _START_OF_YEAR[len(text) :]
    month, day, hour, minute, second = (int(text[at : at + 2]) for at in range(4, 14, 2))
    try:
        moment = dt.datetime(int(text[:4]), month, day, hour, minute, second)
    except ValueError:
        return math.nan
    return float((moment - _EPOCH) // _TICK)


def ticks_of_all(numbers: np.ndarray) -> np.ndarray:
    distinct, places = np.unique(numbers, return_inverse=True)
    return np.array(list(map(ticks, distinct.tolist())), float)[places]


def fault(number: float) -> str:
    return f"{number:.15g} is no date, though the other times are dates such as 20240131"
