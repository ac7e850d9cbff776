"""A *ticket*: the record of one prediction and its answer, against which Python judges a label."""

from collections.abc import Hashable

import msgspec

from ..formulas.scores import Inputs
from ..results.records import Interval, LabelSet


class IntervalTicket(msgspec.Struct, gc=False):
    group: Hashable
    y_pred: float
    """NaN if the prediction has no score."""
    inputs: Inputs
    answer: Interval
    memo: bytes
    """What the method needs in order to learn from the label."""


class SetTicket(msgspec.Struct, gc=False):
    group: Hashable
    scores: dict[Hashable, float]
    """By label, with None for every label that the model left out."""
    answer: LabelSet
    memos: dict[Hashable, bytes]
    is_whole: bool = False
    """Whether the prediction left no class out, so that any other label is refused."""


Outcome = tuple[int, float, float, float, float, bytes]
"""What a label means for one prediction: the lane, residual, y, lower and upper end, and memo."""
