"""The one signal that a person should be paged on."""

import dataclasses
import datetime as dt
from collections.abc import Hashable
from typing import Any

Moment = dt.datetime | float | int


@dataclasses.dataclass(frozen=True, slots=True)
class Alert:
    """Something that needs a person. `str(alert)` says what happened, how much and where.

    >>> print(Alert("frozen", 640, None, (), None, 640, 912, ("Predictions have frozen",)))
    Predictions have frozen (since label 640).
    """

    kind: str
    """`errors`, `coverage`, `group`, `slice`, `shifted`, `frozen`, `stopped` or `lost`."""
    start: Moment
    """When it was found: the event time, or without times the count of labels, as an `int`."""
    end: Moment | None
    """None while it lasts."""
    groups: tuple[Hashable, ...]
    """The worst few, if any stand out."""
    slice: tuple[str, Any] | None
    """The column, and a category, None for missing, or a range as (from, below)."""
    labels: int
    predictions: int
    """These two count the engine's events when it paged."""
    findings: tuple[str, ...]
    """What raised it, and then whatever else was found in the same incident."""

    @property
    def when(self) -> str:
        """Its start and end, in words."""
        if self.end is None:
            return f"since {spell_moment(self.start)}"
        return f"from {spell_moment(self.start)} to {spell_moment(self.end)}"

    def __str__(self) -> str:
        first, *others = self.findings
        return " ".join([f"{first} ({self.when}).", *(f"{other}." for other in others)])

    def to_dict(self) -> dict[str, Any]:
        """Return the fields and the sentence, with times in ISO 8601."""
        fields = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        for name, value in fields.items():
            if isinstance(value, dt.datetime):
                fields[name] = value.isoformat()
            elif isinstance(value, tuple):
                fields[name] = list(value)
        return fields | {"message": str(self)}


def spell_moment(moment: Moment) -> str:
    if isinstance(moment, dt.datetime):
        return f"{moment:%Y-%m-%d %H:%M:%S %Z}".rstrip()
    return f"label {moment:,}" if isinstance(moment, int) else f"time {moment:.15g}"
