"""Adding a range at either end of a column, and merging old ones to make room for it."""

import math

import numpy as np

from ...jit import inlined, step
from ...jit.pointers import Pointer, Record, pointer_at
from .. import parts
from ..alerts import standing
from ..layout.slices import EDGES, SLICE
from ..memory import slice_at

_WORDS = SLICE.itemsize // 8


@step
def edge_count(column: Record) -> int:
    count = 0
    while column.edges[count] < math.inf:
        count += 1
    return count


@step
def make(core: Record, column: Record, first: int, wanted: int) -> None:
    """Merge the neighbours with the fewest labels until so many more edges would fit."""
    for count in range(edge_count(column), EDGES - 2 - wanted, -1):
        least, fewest = 0, math.inf
        for place in range(count):
            labels = slice_at(core, first + place).labels + slice_at(core, first + place + 1).labels
            if labels < fewest:
                least, fewest = place, labels
        parts.close(core.history, slice_at(core, first + least + 1).period)
        _merge(slice_at(core, first + least), slice_at(core, first + least + 1))
        for place in range(least, count):
            column.edges[place] = column.edges[place + 1]
            if place > least:
                _move(core, first + place + 1, first + place)
        if least == count - 1:
            _clear(core, first + count)


@inlined
def _merge(part: Record, other: Record) -> None:
    part.labels += other.labels
    part.misses += other.misses
    part.mark.labels += other.mark.labels
    part.mark.misses += other.mark.misses
    part.earlier_mark.labels += other.earlier_mark.labels
    part.earlier_mark.misses += other.earlier_mark.misses
    part.tally.evidence = 0.0


@step
def add_lowest(core: Record, column: Record, first: int, edge: float) -> None:
    for place in range(edge_count(column), -1, -1):
        column.edges[place] = column.edges[place - 1] if place else edge
        _move(core, first + place, first + place + 1)


@step
def add_highest(column: Record, edge: float) -> None:
    count = edge_count(column)
    if count == 0 or edge > column.edges[count - 1]:
        column.edges[count] = edge


@inlined
def _words(core: Record, index: int) -> Pointer:
    return pointer_at(core.slices + 8 * _WORDS * index, np.int64, 8 * _WORDS)


@step
def _move(core: Record, source: int, target: int) -> None:
    old, new = _words(core, source), _words(core, target)
    for word in range(_WORDS):
        new[word] = old[word]
    _clear(core, source)
    standing.follow_slice(core, source, target)


@inlined
def _clear(core: Record, index: int) -> None:
    words = _words(core, index)
    for word in range(_WORDS):
        words[word] = 0


@step
def mend(part: Record) -> None:
    """Keep a slice's marks and tally within its counts, from which strays may have been taken."""
    _mend_mark(part, part.mark)
    _mend_mark(part, part.earlier_mark)
    if part.tally.touched > part.labels:
        part.tally.touched, part.tally.evidence = part.labels, 0.0


@inlined
def _mend_mark(part: Record, mark: Record) -> None:
    hits = min(mark.labels - mark.misses, part.labels - part.misses)
    mark.misses = min(mark.misses, part.misses)
    mark.labels = hits + mark.misses
