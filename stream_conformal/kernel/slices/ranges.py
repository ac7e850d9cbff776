"""The ranges of a column of numbers, which are cut once, from its first labelled values."""

import math

import numpy as np

from ...jit import inlined, step
from ...jit.pointers import Record
from ..layout.slices import EDGES, SAMPLED
from ..memory import column_at, slice_at
from .places import FIRST_VALUE, first_slice

PARTS = 10


@inlined
def find(column: Record, value: float) -> int:
    """Return the range that holds a finite value. The last edge is always infinite."""
    edges = column.edges  # a binary search of the sixteen, with no branch
    below = 8 * (value >= edges[7])
    below += 4 * (value >= edges[np.uint64(below + 3)])
    below += 2 * (value >= edges[np.uint64(below + 1)])
    return below + (value >= edges[np.uint64(below)])


@step
def sample(core: Record, number: int, value: float, missed: int) -> None:
    """Keep a value in order. Until there are enough, the column is one range."""
    column, first = column_at(core, number), first_slice(number) + FIRST_VALUE
    place = column.sampled
    while place > 0 and column.values[place - 1] > value:
        column.values[place] = column.values[place - 1]
        column.missed[place] = column.missed[place - 1]
        place -= 1
    column.values[place], column.missed[place] = value, missed
    column.sampled += 1
    whole = slice_at(core, first)
    whole.labels += 1
    whole.misses += missed
    if column.sampled == SAMPLED:
        _cut(column)
        whole.labels = whole.mark.labels = whole.earlier_mark.labels = 0
        whole.misses = whole.mark.misses = whole.earlier_mark.misses = 0
        for place in range(SAMPLED):
            part = slice_at(core, first + find(column, column.values[place]))
            part.labels += 1
            part.misses += column.missed[place]


@inlined
def _cut(column: Record) -> None:
    """Cut at the deciles, or at each value if there are few."""
    values, distinct = column.values, 1
    for place in range(1, SAMPLED):
        distinct += values[place] != values[place - 1]
    parts = SAMPLED if distinct <= EDGES else PARTS
    last, count = values[0], 0
    for part in range(1, parts):
        place = part * SAMPLED // parts
        # Past a run of ties, so that a value such as zero has a range to itself.
        while place < SAMPLED and values[place] <= last:
            place += 1
        if place < SAMPLED and place < (part + 1) * SAMPLED // parts:
            last = column.edges[count] = values[place]
            count += 1
    for edge in range(count, EDGES):
        column.edges[edge] = math.inf
