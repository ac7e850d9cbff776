"""What was issued for one prediction, in the form that Python judges a label against."""

from collections.abc import Hashable
from typing import NamedTuple

from ..formulas.scores import Inputs
from ..results.records import Interval, LabelSet


class IntervalTicket(NamedTuple):
    group: Hashable
    y_pred: float
    """NaN if the prediction has no score."""
    inputs: Inputs
    answer: Interval
    memo: bytes
    """What the method needs in order to learn from the label."""


class SetTicket(NamedTuple):
    group: Hashable
    scores: dict[Hashable, float]
    """By label, with None for every label that the model left out."""
    answer: LabelSet
    memos: dict[Hashable, bytes]


class Outcome(NamedTuple):
    """What a label means for one prediction, as its lane learns it."""

    lane: int
    residual: float
    y: float
    lower: float
    upper: float
    memo: bytes
