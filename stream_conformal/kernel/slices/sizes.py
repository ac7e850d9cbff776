"""The slices by size of prediction, which are updated for every label.

They raise no alert, so the labels of one hour can wait in the column's sample and be counted
together, which takes far less time than one by one.
"""

import numpy as np

from ...jit import inlined, step
from ...jit.pointers import Record
from .. import parts
from ..layout.slices import SAMPLED
from ..memory import column_at, slice_at
from . import ranges
from .places import FIRST_VALUE, MISSING, OTHER, SIZE

_LABELS_A_MARK = 20 * SAMPLED  # so the last 5,000 to 10,000 labels or so are recent


@inlined
def add(core: Record, size: float, missed: int) -> None:
    column = column_at(core, SIZE)
    if (column.sampled < SAMPLED) | (not column.low <= size <= column.high):
        _add_now(core, size, missed)
        return
    if (column.waiting == SAMPLED) | (column.hour != core.history.start):
        _count_waiting(core, column)
    place = np.uint64(column.waiting)
    column.values[place], column.missed[place] = size, missed
    column.waiting += 1


@step
def _add_now(core: Record, size: float, missed: int) -> None:
    column, is_finite = column_at(core, SIZE), size - size == 0
    if is_finite and column.sampled < SAMPLED:
        ranges.sample(core, SIZE, size, missed)
        return
    place = OTHER if size == size else MISSING
    part = slice_at(core, FIRST_VALUE + ranges.find(column, size) if is_finite else place)
    part.labels += 1
    part.misses += missed
    if is_finite:
        ranges.keep_stray(core, SIZE, size, missed)
        _mark_if_due(core, column, 1)
    else:
        parts.add(core, part.period, float(place), 0.0, core.history.start, 1, 1 - missed)


@step
def _count_waiting(core: Record, column: Record) -> None:
    """Count what lies below each edge in turn, with the misses in the high bits of one sum."""
    count, before, place, least = column.waiting, 0, 0, column.low
    while before & 0xFFFF < count:
        edge, below = column.edges[place], 0
        for index in range(np.uint64(count)):
            below += (column.values[index] < edge) * (1 + (column.missed[index] << 16))
        if below != before:
            labels, misses = (below - before) & 0xFFFF, (below - before) >> 16
            part, number = slice_at(core, FIRST_VALUE + place), float(FIRST_VALUE + place)
            part.labels += labels
            part.misses += misses
            parts.add(core, part.period, number, least, column.hour, labels, labels - misses)
        before, place, least = below, place + 1, edge
    column.waiting, column.hour = 0, core.history.start
    _mark_if_due(core, column, count)


@inlined
def _mark_if_due(core: Record, column: Record, labels: int) -> None:
    column.unmarked += labels
    if column.unmarked >= _LABELS_A_MARK:
        column.unmarked = 0
        _mark_every_slice(core)


@inlined
def _mark_every_slice(core: Record) -> None:
    for index in range(core.slice_count):
        part = slice_at(core, index)
        part.earlier_mark.labels, part.earlier_mark.misses = part.mark.labels, part.mark.misses
        part.mark.labels, part.mark.misses = part.labels, part.misses


def with_waiting(slices: np.ndarray, column: np.void) -> np.ndarray:
    """Return a copy of an engine's slices in which the waiting labels have been counted."""
    slices, count = slices.copy(), column["waiting"]
    places = FIRST_VALUE + np.searchsorted(column["edges"], column["values"][:count], "right")
    np.add.at(slices["labels"], places, 1)
    np.add.at(slices["misses"], places, column["missed"][:count])
    return slices
