"""Drawing a band: choosing its edges around the wanted rank, and sorting the scores between them.

A draw costs O(m). The band doubles in width whenever it lasts for only a fraction of a window, so
the cost is O(log m) an event, amortised, on any input.
"""

import math

from ...jit import inlined, step
from ...jit.pointers import Pointer, Record, shifted
from .. import sorting
from ..memory import floats, reserve
from . import blocks

LONG_LIFE = 2
"""In windows. A band that lasts longer is wider than it needs to be."""


@inlined
def score_of(core: Record, value: float) -> float:
    """Return the number by which a value in the ring is ranked."""
    return abs(value) if core.folded else value


@step
def draw(core: Record, lane: Record, side: int) -> None:
    """Put the band around the tail's rank, and sort what lies inside it."""
    tail, size = lane.tails[side], lane.ring.count
    down, up = _choose_reach(core, lane, tail)
    lowest, highest = tail.rank - 1 - down, tail.rank - 1 + up  # the places of the edges
    scores, spare = reserve(core.scratch[side], size + 1), reserve(core.spare, size + 1)

    # The new edges are usually within the old band's width of the last threshold.
    width = tail.ceiling - tail.floor
    low = tail.value - width if lowest >= 0 and width < math.inf else -math.inf
    high = tail.value + width if highest < size and width < math.inf else math.inf
    below, count = _gather(core, lane.ring, low, high, scores) if low < high else (size, 0)
    if below > max(lowest, 0) or below + count < min(highest + 1, size):
        below, count = _gather(core, lane.ring, -math.inf, math.inf, scores)

    floor, ceiling = -math.inf, math.inf
    is_sorted = sorting.put_monotone_in_order(scores, count)
    if lowest >= 0:
        place = lowest - below
        floor = scores[place] if is_sorted else sorting.select(scores, count, place, spare)
    tail.floor, tail.below, tail.at_floor = floor, below, 0
    kept = _drop_up_to_floor(tail, scores, count)
    if highest < size:
        place = highest - tail.below - tail.at_floor
        ceiling = floor
        if place >= 0:
            ceiling = scores[place] if is_sorted else sorting.select(scores, kept, place, spare)
    tail.ceiling = ceiling
    tail.inside = _drop_from_ceiling(tail, scores, kept)
    if not is_sorted:
        sorting.sort(scores, tail.inside, spare)
    blocks.fill(tail, scores, tail.inside)
    tail.crowd, tail.built_at = 2 * (down + up), lane.seen
    tail.drawn, tail.edition = 1, 0


@inlined
def _choose_reach(core: Record, lane: Record, tail: Record) -> tuple[int, int]:
    """Return how many scores the new band is to hold below the rank, and how many above."""
    size, lasted = lane.ring.count, lane.seen - tail.built_at
    if lasted > LONG_LIFE * size:
        tail.doublings = max(tail.doublings - 1, 0)
    elif lasted < size // 4 and (tail.drawn or tail.inside > tail.crowd):
        tail.doublings = min(tail.doublings + 1, 30)
    if core.places:
        return 2**40, 2**40
    # A change inside the band costs more for a single event, whose SortedList must follow it.
    # But a method that moves its rank would soon leave a narrow band.
    least = 4 + int((0.7 if core.in_batch or core.hooks.aim else 0.3) * math.sqrt(size))
    ahead = least << tail.doublings
    behind = max(least, ahead // 4)  # a rank that left in a hurry tends to keep going
    if not tail.drawn:
        return ahead, ahead
    return (ahead, behind) if tail.rank <= tail.below else (behind, ahead)


@step
def _gather(
    core: Record, ring: Record, low: float, high: float, scores: Pointer
) -> tuple[int, int]:
    """Copy the window's scores from `low` to `high`. Return how many are below, and the count."""
    below = count = 0
    values, length = (
        shifted(floats(ring.values), ring.head),
        min(ring.count, ring.values.size - ring.head),
    )
    folded, takes_all = core.folded, low == -math.inf and high == math.inf
    for _ in range(2):  # the ring wraps round once
        if takes_all:
            for index in range(length):
                scores[count + index] = abs(values[index]) if folded else values[index]
            count += length
        else:
            for index in range(length):
                scores[count] = score = abs(values[index]) if folded else values[index]
                below += score < low
                count += (low <= score) & (score <= high)
        values, length = floats(ring.values), ring.count - length
    return below, count


@inlined
def _drop_up_to_floor(tail: Record, scores: Pointer, count: int) -> int:
    """Count the scores that are not above the floor, close up the rest, and return their number."""
    floor, below, kept = tail.floor, 0, 0
    for index in range(count):
        scores[kept] = score = scores[index]
        below += score < floor
        kept += score > floor
    tail.below, tail.at_floor = tail.below + below, count - kept - below
    return kept


@inlined
def _drop_from_ceiling(tail: Record, scores: Pointer, count: int) -> int:
    """Do the same for the scores that are not below the ceiling."""
    ceiling, ties, kept = tail.ceiling, 0, 0
    for index in range(count):
        scores[kept] = score = scores[index]
        ties += score == ceiling
        kept += score < ceiling
    tail.at_ceiling = ties
    return kept
