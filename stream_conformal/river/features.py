"""Comparing and remembering the features of a prediction."""

import hashlib
import marshal
from collections.abc import Mapping, Set
from typing import Any

import numpy as np

Features = Any
"""Usually a dict, though river's text pipelines take a bare string."""

_SPELT_ONE_WAY = frozenset({float, str})


def snapshot(x: Features) -> dict[Any, Any]:
    """Return a dict that later changes to `x` leave alone."""
    try:
        return {**x}
    except TypeError:
        return {None: x}


def same(snapshot: dict[Any, Any], x: Features) -> bool:
    """Say whether features are plainly equal to a snapshot. If not, their fingerprints may be."""
    try:
        return bool(snapshot == x)
    except TypeError, ValueError:  # an array or pandas.NA among the values
        return False


def fingerprint(x: Mapping[Any, Any]) -> bytes:
    """Return 16 bytes that equal features share, in any order and in any process.

    >>> fingerprint({"a": 1, "b": "x"}) == fingerprint({"b": "x", "a": np.float64(1)})
    True
    """
    items = [
        item if type(item[1]) in _SPELT_ONE_WAY and type(item[0]) is str else _plain(item)
        for item in x.items()
    ]
    try:
        items.sort()
    except TypeError:  # names of several types
        items.sort(key=repr)
    # Version 2 of marshal writes values alone. Later ones also write which objects are shared.
    return hashlib.blake2b(marshal.dumps(items, 2), digest_size=16).digest()


def _plain(value: Any) -> Any:
    if type(value) in _SPELT_ONE_WAY:
        return value
    if isinstance(value, int):
        return float(value) if abs(value) <= 2**53 else int(value)
    if isinstance(value, (tuple, list)):
        return tuple(map(_plain, value))
    if isinstance(value, (np.generic, np.ndarray)):
        return _plain(value.tolist())
    if isinstance(value, Mapping):
        return fingerprint(value)
    if isinstance(value, Set):
        return fingerprint(dict.fromkeys(value))
    return [repr(value)]
