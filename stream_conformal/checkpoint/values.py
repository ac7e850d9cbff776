"""Python values as MessagePack, keeping the types of ids, groups and labels.

Every array is a tag and its contents, so a tuple, a set and a mapping stay apart.
"""

import dataclasses
import datetime as dt
import decimal
import fractions
import uuid
from collections.abc import Callable
from typing import Any

import msgspec
import numpy as np

from ..records import Alarm, LabelSet

_PLAIN = frozenset({str, float, bool, bytes, type(None)})
_ALARM_FIELDS = [field.name for field in dataclasses.fields(Alarm)]

# By tag: the type, how it comes apart into values, and how those go together again.
_KINDS: dict[str, tuple[type, Callable[[Any], Any], Callable[[list[Any]], Any]]] = {
    "tuple": (tuple, iter, tuple),
    "list": (list, iter, list),
    "dict": (
        dict,
        lambda mapping: (*mapping, *mapping.values()),
        lambda parts: dict(zip(parts[: len(parts) // 2], parts[len(parts) // 2 :], strict=True)),
    ),
    "labels": (
        LabelSet,
        lambda labels: (frozenset(labels), labels.open, labels.excluded, labels.state),
        lambda parts: LabelSet(*parts),
    ),
    "frozenset": (frozenset, lambda items: sorted(items, key=repr), frozenset),
    "alarm": (
        Alarm,
        lambda alarm: [getattr(alarm, name) for name in _ALARM_FIELDS],
        lambda parts: Alarm(*parts),
    ),
    "int": (int, lambda number: [hex(number)], lambda parts: int(parts[0], 16)),
    "datetime": (dt.datetime, lambda t: [t.isoformat()], lambda p: dt.datetime.fromisoformat(*p)),
    "date": (dt.date, lambda day: [day.isoformat()], lambda parts: dt.date.fromisoformat(*parts)),
    "time": (dt.time, lambda time: [time.isoformat()], lambda parts: dt.time.fromisoformat(*parts)),
    "timedelta": (
        dt.timedelta,
        lambda t: (t.days, t.seconds, t.microseconds),
        lambda p: dt.timedelta(*p),
    ),
    "uuid": (uuid.UUID, lambda value: [str(value)], lambda parts: uuid.UUID(*parts)),
    "decimal": (decimal.Decimal, lambda value: [str(value)], lambda parts: decimal.Decimal(*parts)),
    "fraction": (
        fractions.Fraction,
        fractions.Fraction.as_integer_ratio,
        lambda p: fractions.Fraction(*p),
    ),
}
_TAGS = {kind: tag for tag, (kind, _, _) in _KINDS.items()}

# A subclass, such as a named tuple or a StrEnum, is saved as the plain value that it equals.
_BASES: dict[type, Callable[[Any], Any]] = {
    np.generic: lambda value: value.item(),
    str: str.__str__,
    int: int,
    float: float,
    tuple: tuple,
    dict: dict,
    dt.datetime: lambda time: dt.datetime.fromisoformat(time.isoformat()),
}


def _tag(value: Any) -> Any:
    kind = type(value)
    if kind in _PLAIN or (kind is int and -(2**63) <= value < 2**63):
        return value
    if tag := _TAGS.get(kind):
        return [
            tag,
            *(part if type(part) in _PLAIN else _tag(part) for part in _KINDS[tag][1](value)),
        ]
    for base, simplify in _BASES.items():
        if isinstance(value, base):
            return _tag(simplify(value))
    raise ValueError(
        f"a checkpoint cannot hold {value!r}: ids, groups, labels and notes must be text, numbers, "
        "bytes, times, UUIDs or tuples of them. Pickle the engine to keep other types"
    )


def _untag(value: Any) -> Any:
    parts = [_untag(part) if type(part) is list else part for part in value[1:]]
    return _KINDS[value[0]][2](parts)


def encode(values: dict[str, Any]) -> bytes:
    return msgspec.msgpack.encode(_tag(values))


def decode(data: Any) -> dict[str, Any]:
    return _untag(msgspec.msgpack.decode(data))
