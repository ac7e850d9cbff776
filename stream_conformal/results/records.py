"""What a prediction returns, and what the monitor reports."""

import dataclasses
import datetime as dt
from collections.abc import Hashable, Iterable, Iterator
from typing import Any

import msgspec

from .spelling import plain_fields, spell_moment, spell_place

Further = tuple[dict[float, int], list[float]]
"""The place of each further level's lower end in a list, where its upper end comes next."""


# Not a dataclass, whose constructor would take a tenth of an event.
class Interval(msgspec.Struct, eq=False, gc=False):
    """A prediction interval, ends included. An end that the window cannot bound is infinite.

    >>> interval = Interval(4.0, 6.0)
    >>> 6.0 in interval, interval.width, interval.center
    (True, 2.0, 5.0)
    >>> lower, upper = interval
    """

    lower: float
    upper: float
    state: str = "ok"
    """The state of its group when it was issued."""
    further: Further | None = None
    """What `levels` is built from, only if it is asked for."""

    @property
    def levels(self) -> dict[float, Interval]:
        """The interval at each of the engine's `alphas`, narrowest first."""
        places, ends = self.further or ({}, ())
        return {a: Interval(ends[at], ends[at + 1], self.state) for a, at in places.items()}

    @property
    def width(self) -> float:
        return self.upper - self.lower

    @property
    def center(self) -> float:
        """The midpoint, or 0 if both ends are unbounded."""
        return 0.0 if self.lower == -self.upper else (self.lower + self.upper) / 2

    def __iter__(self) -> Iterator[float]:
        return iter((self.lower, self.upper))

    def __contains__(self, y: float) -> bool:
        return self.lower <= y <= self.upper

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Interval):
            return NotImplemented
        return (self.lower, self.upper) == (other.lower, other.upper)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __repr__(self) -> str:
        return f"Interval(lower={self.lower:.12g}, upper={self.upper:.12g})"


class LabelSet(frozenset[Hashable]):
    """A prediction set. It lists the labels that the model mentioned and the window accepts.

    While the window cannot rule out a probability of zero, the set is `open`: `in` is then true
    of labels that the model left out as well, known or not, apart from the `excluded` ones.

    >>> labels = LabelSet({"A"}, open=True)
    >>> labels == {"A"}, "never seen" in labels
    (True, True)
    """

    __slots__ = ("decision", "excluded", "open", "probabilities", "state")
    open: bool
    excluded: frozenset[Hashable]
    state: str
    decision: Any
    """Under `max_error`, the label to act on, or None to abstain."""
    probabilities: dict[Any, float] | None
    """Under `probabilities=True`, the calibrated probability of each label."""

    def __new__(
        cls,
        labels: Iterable[Hashable] = (),
        open: bool = False,
        excluded: Iterable[Hashable] = (),
        state: str = "ok",
        decision: Hashable = None,
        probabilities: dict[Any, float] | None = None,
    ) -> LabelSet:
        self = frozenset.__new__(cls, labels)
        self.open, self.excluded, self.state = open, frozenset(excluded), state
        self.decision, self.probabilities = decision, probabilities
        return self

    def __contains__(self, label: object) -> bool:
        return frozenset.__contains__(self, label) or (self.open and label not in self.excluded)

    def __reduce__(self) -> tuple[Any, ...]:
        advice = self.decision, self.probabilities
        return type(self), (frozenset(self), self.open, self.excluded, self.state, *advice)

    def __repr__(self) -> str:
        return f"LabelSet({{{', '.join([*sorted(map(repr, self)), *['...'] * self.open])}}})"


_FINDINGS = {
    "grew": ("errors grew", "Look for a change in the inputs, or retrain the model"),
    "shrank": ("errors shrank", "Coverage is safe, but older scores make the bounds too wide"),
    "shape": ("errors changed shape", "Look for new outliers or a new mix of cases"),
    "serial": ("errors began to depend on the ones before", "Expect misses in runs"),
    "bias": ("errors shifted to one side", "Look for a new offset in the inputs or the labels"),
    "coverage": ("labels are being missed too often", "Look for what made the errors grow"),
}


@dataclasses.dataclass(frozen=True, slots=True)
class Alarm:
    """A change that a test has found. `str(alarm)` says it in words."""

    kind: str
    """`grew`, `shrank`, `shape`, `serial` or `bias`; `coverage` for the signal of harm."""
    index: int
    """The number of scores that the group had seen when it fired."""
    change_index: int
    """The estimated number of scores before the change."""
    time: dt.datetime | float | None = None
    change_time: dt.datetime | float | None = None
    group: Hashable = None
    label: Hashable = None
    """The class, when each has its own window."""
    incident: int = 0
    """Which of the group's incidents it belongs to, from 1. A signal of harm has 0."""
    opens_incident: bool = True

    @property
    def finding(self) -> str:
        return _FINDINGS[self.kind][0]

    @property
    def advice(self) -> str:
        return _FINDINGS[self.kind][1] + "."

    def __str__(self) -> str:
        where = spell_place(self.group, self.label)
        return (
            f"{self.finding.capitalize()}{where}, from about score {self.change_index + 1:,}"
            f"{_at(self.change_time)}; found at score {self.index:,}{_at(self.time)}. {self.advice}"
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the fields and the sentence, with times in ISO 8601."""
        return plain_fields(self, "time", "change_time") | {"message": str(self)}


def _at(time: dt.datetime | float | None) -> str:
    if time is None:
        return ""
    return f" ({spell_moment(time if isinstance(time, dt.datetime) else float(time))})"
