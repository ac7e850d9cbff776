"""The ranges of a column of numbers: cut from its first values, and extended when it moves on.

Values beyond all those that have been cut are *strays*. They count in an end range, and are kept
until there are enough to cut in turn, so no count ever has to be guessed. The first values and
strays enter the history only then, once it is settled which values share a range with them.
"""

import math

import numpy as np

from ...jit import inlined, step
from ...jit.pointers import Record
from .. import parts as history_of_parts
from ..layout.slices import EDGES, SAMPLED
from ..memory import column_at, slice_at
from . import room
from .places import FIRST_VALUE, first_slice

PARTS = 10
FURTHER_PARTS = 6
LATEST, MOVED_ON = 16, 10  # strays get new ranges if the last 16 came within 16 * 10 labels


@inlined
def find(column: Record, value: float) -> int:
    """Return the range that holds a finite value. The last edge is always infinite."""
    edges = column.edges  # a binary search of the sixteen, with no branch
    below = 8 * (value >= edges[7])
    below += 4 * (value >= edges[np.uint64(below + 3)])
    below += 2 * (value >= edges[np.uint64(below + 1)])
    return below + (value >= edges[np.uint64(below)])


@inlined
def is_stray(column: Record, value: float) -> bool:
    return (value < column.low) | (value > column.high)


@inlined
def _insert(
    kept: tuple[np.ndarray, np.ndarray, np.ndarray], count: int, new: tuple[float, int, float]
) -> None:
    """Put a value in order among others, along with whether it was missed and its hour."""
    values, flags, hours = kept
    place = count
    while place > 0 and values[place - 1] > new[0]:
        values[place], flags[place] = values[place - 1], flags[place - 1]
        hours[place] = hours[place - 1]
        place -= 1
    values[place], flags[place], hours[place] = new


@step
def _enter_in_history(
    core: Record, column: Record, first: int, values: np.ndarray, flags: np.ndarray
) -> None:
    for place in range(SAMPLED):
        value, hour = values[place], column.hours[place]
        index = first + find(column, value)
        row = slice_at(core, index).period
        history_of_parts.add(core, row, float(index), value, hour, 1, 1 - flags[place])


@step
def sample(core: Record, number: int, value: float, missed: int) -> None:
    """Keep a value in order. Until there are enough, the column is one range."""
    column, first = column_at(core, number), first_slice(number) + FIRST_VALUE
    kept = column.values, column.missed, column.hours
    _insert(kept, column.sampled, (value, missed, core.history.start))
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
        _enter_in_history(core, column, first, column.values, column.missed)
        column.low, column.high = column.values[0], column.values[SAMPLED - 1]


@inlined
def _cut(column: Record) -> None:
    for edge in range(EDGES):
        column.edges[edge] = math.inf
    _choose(column.values, PARTS, EDGES, column.edges)


@inlined
def _choose(values: np.ndarray, parts: int, most: int, edges: np.ndarray) -> int:
    """Write the edges of equal parts, or of each value if there are at `most` so many."""
    distinct = 1
    for place in range(1, SAMPLED):
        distinct += values[place] != values[place - 1]
    parts = SAMPLED if distinct <= most else parts
    last, count = values[0], 0
    for part in range(1, parts):
        place = part * SAMPLED // parts
        # Past a run of ties, so that a value such as zero has a range to itself.
        while place < SAMPLED and values[place] <= last:
            place += 1
        if place < SAMPLED and place < (part + 1) * SAMPLED // parts:
            last = edges[count] = values[place]
            count += 1
    return count


@step
def keep_stray(core: Record, number: int, value: float, missed: int) -> None:
    """Keep a stray that has just been counted in an end range."""
    column = column_at(core, number)
    kept = column.strays, column.strays_missed, column.hours
    _insert(kept, column.stray_count, (value, missed, core.history.start))
    column.stray_count += 1
    if column.stray_count == SAMPLED - LATEST:
        column.counted = core.history.labels
    elif column.stray_count == SAMPLED:
        _extend(core, number)


@inlined
def _extend(core: Record, number: int) -> None:
    column, first = column_at(core, number), first_slice(number) + FIRST_VALUE
    strays = column.strays
    if core.history.labels - column.counted <= MOVED_ON * LATEST:
        _cut_strays(core, column, first)
    _enter_in_history(core, column, first, strays, column.strays_missed)
    column.low, column.high = min(column.low, strays[0]), max(column.high, strays[SAMPLED - 1])
    column.stray_count = 0


@inlined
def _cut_strays(core: Record, column: Record, first: int) -> None:
    strays, edges = column.strays, column.new_edges
    parts = min(max(EDGES - 2 - room.edge_count(column), FURTHER_PARTS), PARTS)
    count = _choose(strays, parts, parts, edges)
    room.make(core, column, first, count + 1)
    below = 0
    while below < SAMPLED and strays[below] < column.low:
        below += 1
    _count_strays(core, column, first, -1)
    # Outwards from the old values, so that each new range is split off an end with nothing in it.
    if below:
        room.add_lowest(core, column, first, column.low)
    for edge in range(count - 1, -1, -1):
        if edges[edge] < column.low:
            room.add_lowest(core, column, first, edges[edge])
    if below < SAMPLED:
        room.add_highest(column, strays[below])
    for edge in range(count):
        if edges[edge] > column.high:
            room.add_highest(column, edges[edge])
    _count_strays(core, column, first, 1)
    for place in range(EDGES):
        room.mend(slice_at(core, first + place))


@step
def _count_strays(core: Record, column: Record, first: int, sign: int) -> None:
    for place in range(SAMPLED):
        part = slice_at(core, first + find(column, column.strays[place]))
        part.labels += sign
        part.misses += sign * column.strays_missed[place]
