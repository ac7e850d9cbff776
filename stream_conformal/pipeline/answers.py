"""What an answer line holds."""

import msgspec


class IntervalAnswer(msgspec.Struct, gc=False):
    """An infinite end is written as null."""

    id: int | str | None
    lower: float
    upper: float
    state: str


class SetAnswer(msgspec.Struct, gc=False, omit_defaults=True):
    """The parts of a `LabelSet`, with labels spelt as the keys of the line's `y_pred`."""

    id: int | str | None
    labels: list[str]
    open: bool
    state: str
    excluded: list[str] = []


Answer = IntervalAnswer | SetAnswer
