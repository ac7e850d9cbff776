"""Where each column's slices lie in the engine's one table of them."""

import math

from ...jit import inlined

SIZE, CLASS = 0, 1
"""The first columns. Only a classifier has the second; those of context follow."""

MISSING, OTHER, FIRST_VALUE = 0, 1, 2
"""A column's slices. `OTHER` has the categories that found no room, and what is not finite."""

PLACES, SIZE_PLACES = 256, 18
MOST_CATEGORIES = PLACES - FIRST_VALUE

FIRST_CODE = SIZE_PLACES
"""In a column of numbers, the slices of single whole numbers start here, after its ranges."""

ABSENT = -math.inf
"""The value of a column that a prediction's context did not mention."""


@inlined
def first_slice(column: int) -> int:
    return SIZE_PLACES + PLACES * (column - 1) if column else 0
