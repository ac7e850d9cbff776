"""A column of timestamps, dates or epoch numbers, as the clock counts them."""

import numpy as np
import pyarrow as pa

from ..support import arrays
from . import clock

_NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}


def ticks(array: pa.Array, name: str) -> tuple[np.ndarray, int]:
    """Return event times, with NaN for null, and how the column spells them."""
    if pa.types.is_date(array.type):
        array = array.cast(pa.timestamp("ms"))
    if pa.types.is_timestamp(array.type):
        counts, nanoseconds = arrays.raw(array, np.int64), _NANOSECONDS[array.type.unit]
        moments = counts // 1000 * 1.0 if nanoseconds == 1 else counts * (nanoseconds / 1000)
        return arrays.blank_nulls(moments, array), clock.AWARE if array.type.tz else clock.NAIVE
    if getattr(array.type, "extension_name", None) == "pandas.period":
        raise ValueError(f"column {name!r} holds periods: make them times with .dt.to_timestamp()")
    try:
        return clock.ticks_of_numbers(arrays.numbers(array, name)), clock.NUMBER
    except ValueError:
        raise ValueError(
            f"column {name!r} must hold timestamps, dates or epoch numbers, not {array.type}"
        ) from None
