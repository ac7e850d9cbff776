"""What an answer line holds."""

from collections.abc import Iterable
from typing import Any

import msgspec


class IntervalAnswer(msgspec.Struct, gc=False):
    """An infinite end is written as null."""

    id: int | str | None
    lower: float
    upper: float
    state: str


def interval_answer(level_columns: Iterable[str]) -> Any:
    """Return an `IntervalAnswer` that goes on with the ends of each further level."""
    names = {f"end_{place}": name for place, name in enumerate(level_columns)}
    fields = [(field, float) for field in names]
    return msgspec.defstruct("Answer", fields, bases=(IntervalAnswer,), rename=names, gc=False)


class SetAnswer(msgspec.Struct, gc=False, omit_defaults=True):
    """The parts of a `LabelSet`, with labels spelt as the keys of the line's `y_pred`, if any."""

    id: int | str | None
    labels: list[Any]
    open: bool
    state: str
    excluded: list[Any] = []
    decision: Any = msgspec.UNSET
    probabilities: dict[str, float] | None = None


Answer = IntervalAnswer | SetAnswer
