"""The one signal that a person should be paged on."""

import dataclasses
from collections.abc import Hashable
from typing import Any

from .spelling import Moment, plain_fields, spell_moment


@dataclasses.dataclass(frozen=True, slots=True)
class Alert:
    """Something that needs a person. `str(alert)` says what happened, how much and where.

    >>> print(Alert("frozen", 640, None, (), None, 640, 912, ("Predictions have frozen",)))
    Predictions have frozen (since label 640).
    """

    kind: str
    """errors, coverage, group, slice, shifted, frozen, stopped, lost or refused."""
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
        fields = plain_fields(self, "start", "end")
        lists = {name: list(value) for name, value in fields.items() if isinstance(value, tuple)}
        return fields | lists | {"message": str(self)}
