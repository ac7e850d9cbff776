"""A heap of the entries that have a deadline, ordered by that time and then by arrival.

An outcome falls due, and under `max_age` any other entry expires. An item whose entry has gone
stays in the heap until it reaches the top or `tidy` runs.
"""

import math

from ...jit import inlined, step
from ...jit.pointers import Pointer, Record, shifted
from ..memory import floats, reserve
from . import entries
from .entries import FREE, NONE, QUEUED, SPENT

ITEM = 3  # the time, the entry's serial number, and its slot; ~slot for an expiry


@inlined
def _precedes(due: float, serial: float, item: Pointer) -> bool:
    return (due < item[0]) | ((due == item[0]) & (serial < item[1]))


@inlined
def _put(heap: Pointer, index: int, due: float, serial: float, slot: float) -> None:
    heap[ITEM * index], heap[ITEM * index + 1], heap[ITEM * index + 2] = due, serial, slot


@inlined
def _rise(heap: Pointer, index: int, due: float, serial: float, slot: float) -> None:
    while index > 0:
        parent = shifted(heap, ITEM * ((index - 1) >> 1))
        if not _precedes(due, serial, parent):
            break
        _put(heap, index, parent[0], parent[1], parent[2])
        index = (index - 1) >> 1
    _put(heap, index, due, serial, slot)


@inlined
def make_room(core: Record) -> Pointer:
    return reserve(core.join.heap, ITEM * (core.join.queued + 1))


@step
def push(core: Record, slot: int, due: float) -> None:
    join, entry = core.join, entries.at(core, slot)
    if join.queued > 2 * (join.slots - join.counts[FREE]) + 64:
        tidy(core, math.inf)
    named = slot if entry.kind >= QUEUED else ~slot
    _rise(make_room(core), join.queued, due, float(entry.serial), float(named))
    join.queued += 1


@inlined
def next_due(core: Record) -> float:
    return floats(core.join.heap)[0] if core.join.queued else math.inf


@inlined
def slot_of(core: Record, item: Pointer) -> int:
    """Return the entry that an item stands for, or `NONE` if that has gone."""
    named = int(item[2])
    slot = max(named, ~named)
    entry = entries.at(core, slot)
    is_same = entry.serial == item[1] and (entry.kind >= QUEUED) == (named >= 0)
    return slot if is_same and entry.kind > SPENT else NONE


@inlined
def pop(core: Record) -> int:
    """Remove the earliest item, and return its entry or `NONE`."""
    join = core.join
    heap = floats(join.heap)
    slot = slot_of(core, heap)
    join.queued -= 1
    # Move the gap down to a leaf without branching, then insert the last item from there.
    gap = 0
    while 2 * gap + 2 < join.queued:
        left = shifted(heap, ITEM * (2 * gap + 1))
        child = 2 * gap + 1 + _precedes(left[ITEM], left[ITEM + 1], left)
        item = shifted(heap, ITEM * child)
        _put(heap, gap, item[0], item[1], item[2])
        gap = child
    if 2 * gap + 1 < join.queued:
        item = shifted(heap, ITEM * (2 * gap + 1))
        _put(heap, gap, item[0], item[1], item[2])
        gap = 2 * gap + 1
    last = shifted(heap, ITEM * join.queued)
    _rise(heap, gap, last[0], last[1], last[2])
    return slot


@step
def tidy(core: Record, latest_expiry: float) -> None:
    """Drop the items whose entries have gone, and bring later expiries forward to this time."""
    heap, kept = floats(core.join.heap), 0
    for index in range(core.join.queued):
        item = shifted(heap, ITEM * index)
        if slot_of(core, item) != NONE:
            due = item[0] if item[2] >= 0 else min(item[0], latest_expiry)
            _rise(heap, kept, due, item[1], item[2])
            kept += 1
    core.join.queued = kept
