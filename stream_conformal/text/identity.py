"""Any hashable value as text that equal values share, in every process."""

import datetime as dt
import numbers
from typing import Any

import numpy as np


def identity_of(value: Any) -> str:
    """Return the text behind an id's key. Values that are not equal get different texts.

    >>> identity_of((1, "a")) == identity_of((np.float32(1), "a")) != identity_of(("1", "a"))
    True
    """
    if isinstance(value, str):
        return repr(str.__str__(value))
    if isinstance(value, tuple):
        return f"({','.join(map(identity_of, value))})"
    if isinstance(value, frozenset):
        return f"{{{','.join(sorted(map(identity_of, value)))}}}"
    if isinstance(value, (np.datetime64, np.timedelta64)) and type(value.item()) is int:
        coarser = value.astype(f"{value.dtype.char}8[us]")
        fits = coarser == value and type(coarser.item()) is not int  # as Python's own type
        return identity_of(coarser) if fits else repr(value)
    if isinstance(value, np.generic):
        return identity_of(value.item())
    if isinstance(value, numbers.Number) and (ratio := _ratio(value)):
        return "{:x}/{:x}".format(*ratio)
    if isinstance(value, dt.datetime):
        try:
            return (value.astimezone(dt.UTC) if value.tzinfo else value).isoformat()
        except OverflowError:  # in UTC it is outside the years 1 to 9999
            return repr(value - dt.datetime.min.replace(tzinfo=dt.UTC)) + " after the year 1"
    if type(value).__repr__ is object.__repr__:
        return f"{type(value).__name__} {hash(value)}"
    return repr(value)


def _ratio(number: Any) -> tuple[int, int] | None:
    try:
        return number.as_integer_ratio()
    except AttributeError, OverflowError, ValueError:  # complex, infinite or NaN
        return None
