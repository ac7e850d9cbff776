"""A column of timestamps, dates, durations or numbers, as the clock counts them."""

import numpy as np
import pyarrow as pa

from ..support import arrays
from . import clock, units

_NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}


def ticks(array: pa.Array, name: str, unit: str | None = None) -> tuple[np.ndarray, int]:
    """Return event times, with NaN for null, and their `clock` style. `unit` is for numbers."""
    if pa.types.is_date(array.type):
        array = array.cast(pa.timestamp("ms"))
    if pa.types.is_timestamp(array.type) or pa.types.is_duration(array.type):
        counts, nanoseconds = arrays.raw(array, np.int64), _NANOSECONDS[array.type.unit]
        moments = counts // 1000 * 1.0 if nanoseconds == 1 else counts * (nanoseconds / 1000)
        style = clock.NUMBER
        if pa.types.is_timestamp(array.type):
            style = clock.AWARE if array.type.tz else clock.NAIVE
        return arrays.blank_nulls(moments, array), style
    if getattr(array.type, "extension_name", None) == "pandas.period":
        raise ValueError(f"column {name!r} holds periods: make them times with .dt.to_timestamp()")
    try:
        numbers = arrays.numbers(array, name)
    except ValueError:
        raise ValueError(
            f"column {name!r} must hold timestamps, dates or epoch numbers, not {array.type}"
        ) from None
    return units.ticks(numbers, unit), clock.NAIVE if unit == units.DIGITS else clock.NUMBER


def of_ticks(moments: np.ndarray, kind: pa.DataType) -> pa.Array:
    """Return timestamps or durations in microseconds, with null for what they cannot hold."""
    valid = abs(moments) < 2.0**63
    return arrays.from_numpy(np.where(valid, moments, 0).astype(np.int64), kind, valid)
