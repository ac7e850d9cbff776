"""The case in hand: a table with a column for each class, which Python owns and can read."""

import numpy as np

from ...jit import inlined, locates
from ...jit.pointers import Pointer, Record, pointer_at
from ..layout.sets import ADVICE, LESSON
from ..memory import address_in

GIVEN, SCORES, OWN_SCORES, THRESHOLDS, TIES, CALIBRATED, CLASSES, LANES, ORDER, MEMBERS = range(10)
ROWS = 10
"""Those from `CLASSES` on hold integers. A class is the number from `ids.number_of_label`.

`OWN_SCORES` are a custom score's. The scores, thresholds and lanes have one more column, for every
class that the model left out.
"""

ADVICE_FLOATS = ADVICE.itemsize // 8


@inlined
def floats_in(core: Record, row: int) -> Pointer:
    size = 8 * core.sets.row_size
    return pointer_at(core.sets.rows + row * size, np.float64, size)


@inlined
def integers_in(core: Record, row: int) -> Pointer:
    size = 8 * core.sets.row_size
    return pointer_at(core.sets.rows + row * size, np.int64, size)


@inlined
def members_of(core: Record) -> Pointer:
    """Return where a single event's set goes. A table's go straight to its own column."""
    size = 8 * core.sets.row_size
    return pointer_at(core.sets.rows + MEMBERS * size, np.int32, size)


@inlined
def put(given: Pointer, scores: Pointer, column: int, probability: float) -> None:
    """Take in one probability, with its score under `LAC`. Any other formula replaces that."""
    given[column], scores[column] = probability, 1.0 - (probability if probability > 0 else 0.0)


@locates(LESSON)
def lesson_of(core: Record) -> int:
    return core.memo.ctypes.data + 8 * core.lesson_at


@locates(ADVICE)
def advice_of(home: Record) -> int:
    """Find what a group has learnt. It has nothing until its first label."""
    return address_in(home.advice, 0, ADVICE_FLOATS)
