"""Checks on single values, each raising a `ValueError` that names the value."""

import math
import numbers
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np


def number(value: Any, name: str) -> float:
    """Return `value` as a float, which may be infinite but not NaN."""
    try:
        result = math.nan if isinstance(value, (str, bytes)) else float(value)
    except TypeError, ValueError, OverflowError:
        result = math.nan
    if result != result:
        what = "the text " * isinstance(value, str)
        raise ValueError(f"{name} must be a number, got {what}{value!r}")
    return result


def numbers_of(values: Iterable[Any], name: str) -> np.ndarray:
    """Return `values` as an array of floats, by the rule of `number`."""
    given: Any = values if hasattr(values, "__array__") else list(values)
    array = np.asarray(given)
    if array.ndim == 1 and array.dtype.kind in "biuf" and not np.isnan(array).any():
        return np.ascontiguousarray(array, dtype=float)
    return np.array([number(value, f"{name} {i}") for i, value in enumerate(given)])


def finite(value: Any, name: str) -> float:
    """Return `value` as a finite float."""
    result = float(value) if isinstance(value, float) and value == value else number(value, name)
    if math.isinf(result):
        raise ValueError(f"{name} must be finite, got {value!r}")
    return result


def whole(value: Any, name: str, least: int = 1, most: int = 2**62) -> int:
    """Return `value` as an int from `least` to `most`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, got {value!r}")
    if int(value) > most:
        raise ValueError(f"{name} must be at most {most:,}, got {value!r}")
    return int(value)


def one_of(value: Any, name: str, choices: Collection[Any]) -> Any:
    """Return the member of `choices` that equals `value`."""
    for choice in choices:
        if value == choice:
            return choice
    raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, got {value!r}")


def hashable(value: Any, name: str) -> None:
    """Refuse a value that cannot be a dictionary key."""
    try:
        hash(value)
    except TypeError:
        raise ValueError(f"{name} must be hashable, got {value!r}") from None


def is_missing(value: Any) -> bool:
    """Say whether `value` is None, NaN or one of pandas' nulls."""
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas.NA refuses to be a bool
        return True
