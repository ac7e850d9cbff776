"""The parts of the past, and of the traffic, in which coverage fell short."""

import dataclasses
import datetime as dt
from typing import Any

from .spelling import Moment, plain_fields, spell_moment


@dataclasses.dataclass(frozen=True, slots=True)
class Stretch:
    """A part of the past, with the labels that came in it for bounded answers.

    >>> print(Stretch(1000, 1500, 500, 300))
    60.0% of 500 labels, from label 1,000 to label 1,500
    """

    start: Moment
    end: Moment
    labels: int
    covered: int

    def __str__(self) -> str:
        start, end = (_spell(moment) for moment in (self.start, self.end))
        return f"{self.covered / self.labels:.1%} of {self.labels:,} labels, from {start} to {end}"

    def to_dict(self) -> dict[str, Any]:
        """Return the fields, with times in ISO 8601."""
        return plain_fields(self, "start", "end")


@dataclasses.dataclass(frozen=True, slots=True)
class WeakSlice:
    """A row of `Engine.slices`.

    >>> print(WeakSlice("origin", "EWR", 500, 300))
    60.0% of 500 labels where origin is EWR
    """

    column: str
    value: str
    labels: int
    covered: int

    def __str__(self) -> str:
        share = f"{self.covered / self.labels:.1%} of {self.labels:,} labels"
        return f"{share} where {self.column} is {self.value}"


def _spell(moment: Moment) -> str:
    if isinstance(moment, dt.datetime):
        return f"{moment:%Y-%m-%d %H:%M %Z}".rstrip()
    return spell_moment(moment)
