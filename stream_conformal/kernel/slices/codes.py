"""A slice for each whole number in a column of ranges, since it may be a code such as a shop's.

One broken shop would be lost among the others of its range. These slices keep no history, since
a column of counts or distances would fill it with rows.
"""

import numpy as np

from ...jit import inlined
from ...jit.pointers import Record
from .places import FIRST_CODE, PLACES

NO_PLACE = 0


@inlined
def place_of(column: Record, value: float, found: int) -> int:
    """Return a value's place, giving it one if there is room. It lies in the range `found`."""
    count, least = column.code_count, column.edges[found - 1] if found else column.low
    if value != np.floor(value) or (count == 0 and value == least):  # already a range
        return NO_PLACE
    codes, places, below, stride = column.codes, column.code_places, 0, PLACES // 2
    while stride:
        below += stride * ((below + stride <= count) & (codes[below + stride - 1] < value))
        stride //= 2
    if below < count and codes[below] == value:
        return int(places[below])
    if FIRST_CODE + count == PLACES:
        return NO_PLACE
    for index in range(count, below, -1):
        codes[index], places[index] = codes[index - 1], places[index - 1]
    codes[below], places[below] = value, FIRST_CODE + count
    column.code_count += 1
    return FIRST_CODE + count
