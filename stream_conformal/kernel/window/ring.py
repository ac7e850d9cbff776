"""A lane's window in order of arrival. Sliding, fixed, timed and expanding differ only here."""

import math

from ...formulas.rank import rank
from ...jit import inlined, step
from ...jit.pointers import Record, move, shifted
from ..layout.watch import HARM_SIZES
from ..memory import floats, level_of, resize
from . import band


@inlined
def is_frozen(core: Record, lane: Record) -> bool:
    return core.freezes != 0 and lane.ring.count == core.size


@inlined
def update_sizing(core: Record, lane: Record) -> None:
    """Bring `lane.sizing` up to date. It changes only with the window's length."""
    sizing, places = lane.sizing, lane.ring.count + 1
    if sizing.places != places:
        level, sizing.places = level_of(core, lane), places
        sizing.rank = rank(places - 1, level.numerator, level.denominator)
        sizing.coverage = 1 - core.tails * (places - sizing.rank) / places
        reached = 0
        for index in range(1, HARM_SIZES):
            reached += level.harm_sizes[index] < places
        sizing.harm_step = reached


@inlined
def push(core: Record, lane: Record, value: float, time: float) -> None:
    """Offer the window the value of label number `lane.seen`."""
    ring = lane.ring
    if ring.count == core.size:
        if core.freezes:
            return
        _drop_oldest(core, lane)
    elif ring.count == ring.values.size:
        _grow(core, ring)
    slot = ring.head + ring.count
    if slot >= ring.values.size:
        slot -= ring.values.size
    floats(ring.values)[slot] = value
    if core.span < math.inf:
        floats(ring.times)[slot] = time
    ring.count += 1
    ring.end = lane.seen + 1
    band.count(core, lane, value, 1)


@inlined
def _drop_oldest(core: Record, lane: Record) -> None:
    ring = lane.ring
    band.count(core, lane, floats(ring.values)[ring.head], -1)
    ring.head = ring.head + 1 if ring.head + 1 < ring.values.size else 0
    ring.count -= 1


@step
def _grow(core: Record, ring: Record) -> None:
    old = ring.values.size
    new = min(core.size, max(16, 2 * old))
    head = ring.head + new - old if ring.head else 0
    for buffer in (ring.values, ring.times):
        resize(buffer, new)
        move(shifted(floats(buffer), head), shifted(floats(buffer), ring.head), old - ring.head)
        if core.span == math.inf:
            break
    ring.head = head


@step
def count_expired(core: Record, lane: Record, now: float) -> int:
    """Return how many scores a timed window no longer holds at time `now`."""
    ring, expired = lane.ring, 0
    while core.span < math.inf and expired < ring.count:
        if floats(ring.times)[(ring.head + expired) % ring.values.size] > now - core.span:
            break
        expired += 1
    return expired


@step
def drop(core: Record, lane: Record, count: int) -> None:
    """Drop the `count` oldest scores."""
    for _ in range(count):
        _drop_oldest(core, lane)


@inlined
def age(core: Record, lane: Record, now: float) -> None:
    """Drop the scores that a timed window has outlived."""
    if core.span < math.inf:
        drop(core, lane, count_expired(core, lane, now))


@step
def drop_before(core: Record, lane: Record, cut: int) -> None:
    """Drop the scores of labels numbered below `cut`."""
    ring = lane.ring
    # A frozen window has missed labels since, so it cannot carry on from the scores that it has.
    kept = max(0, lane.seen - cut) if ring.end == lane.seen else 0
    drop(core, lane, max(0, ring.count - kept))
    ring.end = lane.seen
