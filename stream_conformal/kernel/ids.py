"""Python's ids and class labels as the join's keys."""

import builtins
import decimal
import functools
import numbers
from collections.abc import Hashable
from typing import Any

import numpy as np

from ..jit import compiled
from ..support import checks
from ..text.identity import identity_of
from ..text.labels import label_of
from .join import keys

_NOT_TEXT = b"\xff"  # no UTF-8 has this byte
_FLOAT_BITS = 2**52 - 1


def key_of(id: Any) -> int:
    """Check an id and return its key. Equal ids, such as 1 and 1.0, share one."""
    if type(id) is str:
        data = id.encode("utf-8", "surrogatepass")
    else:
        check_id(id)
        if isinstance(id, str):
            return key_of(str.__str__(id))
        if _is_whole(id):
            return compiled(keys.of_integer)(int(id))
        data = _NOT_TEXT + identity_of(id).encode("utf-8", "surrogatepass")
    return compiled(keys.of_bytes)(builtins.id(data), len(data))


def check_id(id: Any) -> None:
    checks.hashable(id, "id")
    if checks.is_missing(id):
        raise ValueError(f"id must not be missing, got {id!r}")


def _is_whole(id: Any) -> bool:
    is_real: bool = isinstance(id, (numbers.Real, decimal.Decimal, np.bool_))
    return (
        is_real and not isinstance(id, np.timedelta64) and -(2**63) <= id < 2**63 and id == int(id)
    )


@functools.lru_cache(maxsize=16_384)
def number_of_label(label: Hashable) -> int:
    """Return a number that stands for a class, however it is spelt, and that a float can hold."""
    return key_of(label_of(label)) >> 1 & _FLOAT_BITS
