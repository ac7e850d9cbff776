"""How results spell counts, moments and their own fields."""

import dataclasses
import datetime as dt
from typing import Any

Moment = dt.datetime | float | int
"""An event time, or as an `int` a count of labels."""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def spell_moment(moment: Moment) -> str:
    if isinstance(moment, dt.datetime):
        return f"{moment:%Y-%m-%d %H:%M:%S %Z}".rstrip()
    return f"label {moment:,}" if isinstance(moment, int) else f"time {moment:.15g}"


def plain_fields(record: Any, *times: str) -> dict[str, Any]:
    """Return a dataclass's fields, with those named in `times` in ISO 8601."""
    fields = {field.name: getattr(record, field.name) for field in dataclasses.fields(record)}
    for name in times:
        if isinstance(fields[name], dt.datetime):
            fields[name] = fields[name].isoformat()
    return fields
