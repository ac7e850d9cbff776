"""How results spell counts, moments and their own fields."""

import dataclasses
import datetime as dt
from typing import Any

from ..text import clock
from ..text.units import EARLIEST_EPOCH

Moment = dt.datetime | float | int
"""An event time, or as an `int` a count of labels."""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def is_epoch(seconds: float) -> bool:
    """Say whether a time is a date. A small number more likely counts from a start of its own."""
    return EARLIEST_EPOCH <= seconds < clock.EPOCH_LIMITS[0]


def spell_moment(moment: Moment, to_the: str = "second") -> str:
    """
    >>> spell_moment(1750587180.0, "minute"), spell_moment(86.5), spell_moment(1200)
    ('2025-06-22 10:13 UTC', 'time 86.5', 'label 1,200')
    """
    if isinstance(moment, float) and is_epoch(moment):
        moment = dt.datetime.fromtimestamp(moment, dt.UTC)
    if isinstance(moment, dt.datetime):
        return f"{moment:%Y-%m-%d %H:%M{':%S' * (to_the == 'second')} %Z}".rstrip()
    return f"label {moment:,}" if isinstance(moment, int) else f"time {moment:.15g}"


def spell_place(group: object, label: object) -> str:
    """Return the words that name a group and a class, each after a space, or none for None."""
    places = [("group", group), ("class", label)]
    return "".join(f" in {name} {value!r}" for name, value in places if value is not None)


def plain_fields(record: Any, *times: str) -> dict[str, Any]:
    """Return a dataclass's fields, with those named in `times` in ISO 8601."""
    fields = {field.name: getattr(record, field.name) for field in dataclasses.fields(record)}
    for name in times:
        if isinstance(fields[name], dt.datetime):
            fields[name] = fields[name].isoformat()
    return fields
