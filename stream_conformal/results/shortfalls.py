"""The parts of the past, and of the traffic, in which coverage fell short."""

import dataclasses
from collections.abc import Hashable
from typing import Any

from .spelling import Moment, plain_fields, spell_moment, spell_place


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
class Episode:
    """A time during which the test of harm found that a group's labels were missed too often.

    >>> print(Episode("UA", None, 1000, 1500))
    Coverage was below target in group 'UA', from about label 1,000 to label 1,500.
    """

    group: Hashable
    label: Hashable
    """The class, when each has its own window."""
    start: Moment
    """An estimate: the event time, or without times the engine's count of labels, as an `int`."""
    end: Moment | None
    """None while it lasts."""

    def __str__(self) -> str:
        where = spell_place(self.group, self.label)
        if self.end is None:
            return f"Coverage is below target{where}, since about {_spell(self.start)}."
        when = f"from about {_spell(self.start)} to {_spell(self.end)}"
        return f"Coverage was below target{where}, {when}."

    def to_dict(self) -> dict[str, Any]:
        """Return the fields and the sentence, with times in ISO 8601."""
        return plain_fields(self, "start", "end") | {"message": str(self)}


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
    return spell_moment(moment, "minute")
