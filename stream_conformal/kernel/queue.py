"""Labels that a table has supplied ahead of their `label_time`, in a heap by time, then row."""

import math

from ..jit import inlined, step
from ..jit.pointers import Pointer, Record, shifted
from . import lane as lanes
from .memory import floats, lane_at, reserve

ENTRY = 3  # due time, serial number, slot
OUTCOME = 7  # lane, residual, y, lower, upper, time of arrival, next free slot; then the memo


@inlined
def _precedes(due: float, serial: float, entry: Pointer) -> bool:
    return (due < entry[0]) | ((due == entry[0]) & (serial < entry[1]))


@inlined
def _put(heap: Pointer, index: int, due: float, serial: float, slot: float) -> None:
    heap[ENTRY * index], heap[ENTRY * index + 1], heap[ENTRY * index + 2] = due, serial, slot


@inlined
def _rise(heap: Pointer, index: int, due: float, serial: float, slot: float) -> None:
    while index > 0:
        parent = shifted(heap, ENTRY * ((index - 1) >> 1))
        if not _precedes(due, serial, parent):
            break
        _put(heap, index, parent[0], parent[1], parent[2])
        index = (index - 1) >> 1
    _put(heap, index, due, serial, slot)


@step
def schedule(
    core: Record, lane: Record, residual: float, y: float, lower: float, upper: float, due: float
) -> None:
    """Keep an outcome, and the memo in place, until the clock has passed `due`."""
    queue, figures = core.queue, lane_at(core, lane.home).figures
    if due - core.clock > core.max_age:
        figures.expired += 1
        return
    width = OUTCOME + core.memo_size
    slot = queue.free - 1
    if slot < 0:
        slot = queue.used
        queue.used += 1
        reserve(queue.slots, queue.used * width)
    else:
        queue.free = int(floats(queue.slots)[slot * width + 6])
    kept = shifted(floats(queue.slots), slot * width)
    kept[0], kept[1], kept[2], kept[3], kept[4] = lane.number, residual, y, lower, upper
    kept[5] = max(due, core.clock)
    for index in range(core.memo_size):
        kept[OUTCOME + index] = core.memo[index]
    heap = reserve(queue.heap, ENTRY * (queue.count + 1))
    _rise(heap, queue.count, due, float(queue.serial), float(slot))
    queue.count += 1
    queue.serial += 1
    figures.queued += 1


@inlined
def next_due(core: Record) -> float:
    return floats(core.queue.heap)[0] if core.queue.count else math.inf


@step
def take(core: Record) -> Pointer:
    """Remove the earliest outcome, restore its memo, and return it. Good until the next call."""
    queue = core.queue
    heap = floats(queue.heap)
    slot = int(heap[2])
    queue.count -= 1
    # Sink the gap to a leaf, which needs no guess at a branch, and let the last entry rise into it.
    gap = 0
    while 2 * gap + 2 < queue.count:
        left = shifted(heap, ENTRY * (2 * gap + 1))
        child = 2 * gap + 1 + _precedes(left[ENTRY], left[ENTRY + 1], left)
        entry = shifted(heap, ENTRY * child)
        _put(heap, gap, entry[0], entry[1], entry[2])
        gap = child
    if 2 * gap + 1 < queue.count:
        entry = shifted(heap, ENTRY * (2 * gap + 1))
        _put(heap, gap, entry[0], entry[1], entry[2])
        gap = 2 * gap + 1
    last = shifted(heap, ENTRY * queue.count)
    _rise(heap, gap, last[0], last[1], last[2])

    kept = shifted(floats(queue.slots), slot * (OUTCOME + core.memo_size))
    for index in range(core.memo_size):
        core.memo[index] = kept[OUTCOME + index]
    lane_at(core, lane_at(core, int(kept[0])).home).figures.queued -= 1
    kept[6], queue.free = queue.free, slot + 1
    return kept


@inlined
def deliver(core: Record, before: float) -> None:
    """Learn every outcome that is due strictly before the given time."""
    while next_due(core) < before:
        kept = take(core)
        lane = lane_at(core, int(kept[0]))
        lanes.learn(core, lane, kept[1], kept[2], kept[3], kept[4], kept[5], 0)
