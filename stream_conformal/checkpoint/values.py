"""Python values as MessagePack, keeping the types of groups, labels and notes.

A value that is not plain becomes a tag and a *run* of its parts, so that a tuple, a set and a
mapping stay apart. Runs of plain values and of like tuples are packed whole, with no Python loop.
"""

import contextlib
import dataclasses
import datetime as dt
import decimal
import fractions
import operator
import re
import uuid
from collections.abc import Callable
from typing import Any

import msgspec
import numpy as np

from ..results.records import Alarm, Interval, LabelSet

_PLAIN = frozenset({str, float, bool, bytes, type(None)})
_SURROGATE = re.compile("[\ud800-\udfff]")  # which a str can hold and UTF-8 cannot
_ALARM_FIELDS = [field.name for field in dataclasses.fields(Alarm)]


def _numpy_time(value: Any) -> tuple[int, str]:
    return int(value.astype(np.int64)), "{1}{0}".format(*np.datetime_data(value.dtype))


# By tag: the type, how it comes apart into values, and how those go together again.
_KINDS: dict[str, tuple[type, Callable[[Any], Any], Callable[[list[Any]], Any]]] = {
    "tuple": (tuple, iter, tuple),
    "list": (list, iter, list),
    "dict": (
        dict,
        lambda mapping: (list(mapping), list(mapping.values())),
        lambda parts: dict(zip(*parts, strict=True)),
    ),
    "labels": (
        LabelSet,
        lambda labels: labels.__reduce__()[1],
        lambda parts: LabelSet(*parts),
    ),
    "interval": (Interval, msgspec.structs.astuple, lambda parts: Interval(*parts)),
    "frozenset": (frozenset, lambda items: sorted(items, key=repr), frozenset),
    "alarm": (Alarm, operator.attrgetter(*_ALARM_FIELDS), lambda parts: Alarm(*parts)),
    "int": (int, lambda number: [hex(number)], lambda parts: int(parts[0], 16)),
    "str": (
        str,
        lambda text: [text.encode(errors="surrogatepass")],
        lambda parts: bytes.decode(parts[0], errors="surrogatepass"),
    ),
    "datetime": (dt.datetime, lambda t: [t.isoformat()], lambda p: dt.datetime.fromisoformat(*p)),
    "date": (dt.date, lambda day: [day.isoformat()], lambda parts: dt.date.fromisoformat(*parts)),
    "time": (dt.time, lambda time: [time.isoformat()], lambda parts: dt.time.fromisoformat(*parts)),
    "timedelta": (
        dt.timedelta,
        lambda t: (t.days, t.seconds, t.microseconds),
        lambda p: dt.timedelta(*p),
    ),
    "datetime64": (np.datetime64, _numpy_time, lambda parts: np.datetime64(*parts)),
    "timedelta64": (np.timedelta64, _numpy_time, lambda parts: np.timedelta64(*parts)),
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
    dt.timedelta: lambda span: dt.timedelta(span.days, span.seconds, span.microseconds),
}


def _tag(value: Any) -> Any:
    kind = type(value)
    if kind is str:
        if value.isascii() or not _SURROGATE.search(value):
            return value
    elif kind in _PLAIN or (kind is int and -(2**63) <= value < 2**63):
        return value
    if tag := _TAGS.get(kind):
        return [tag, _pack(list(_KINDS[tag][1](value)))]
    for base, simplify in _BASES.items():
        simple = simplify(value) if isinstance(value, base) else value
        if type(simple) is not kind and (simple == value or simple != simple):
            return _tag(simple)
    raise ValueError(
        f"a checkpoint cannot hold {value!r}: groups, labels and notes must be text, numbers, "
        "bytes, times, UUIDs or tuples of them. Pickle the engine to keep other types"
    )


def _pack(run: list[Any]) -> list[Any]:
    kinds = set(map(type, run))
    if kinds - {int} <= _PLAIN:
        with contextlib.suppress(OverflowError, UnicodeEncodeError):  # over 64 bits, or surrogates
            return ["plain", msgspec.Raw(msgspec.msgpack.encode(run))]
    if kinds == {tuple} and len(run) > 1 and len(set(map(len, run))) == 1:
        columns = (list(map(operator.itemgetter(index), run)) for index in range(len(run[0])))
        return ["columns", len(run), *map(_pack, columns)]
    return ["tagged", *map(_tag, run)]


def _unpack(packed: list[Any]) -> list[Any]:
    form, *contents = packed
    if form == "plain":
        return contents[0]
    if form == "columns":
        return list(zip(*map(_unpack, contents[1:]), strict=True)) or [()] * contents[0]
    return [_untag(value) if type(value) is list else value for value in contents]


def _untag(value: list[Any]) -> Any:
    tag, packed = value
    return _KINDS[tag][2](_unpack(packed))


def encode(values: dict[str, Any]) -> bytes:
    return msgspec.msgpack.encode(_tag(values))


def decode(data: Any) -> dict[str, Any]:
    return _untag(msgspec.msgpack.decode(data))
