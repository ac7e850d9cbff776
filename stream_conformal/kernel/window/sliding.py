"""Sliding a full window with one tail over many values, in a batch."""

import numpy as np

from ...jit import inlined, step
from ...jit.pointers import Pointer, Record, move, shifted
from ..memory import floats
from . import band, blocks
from .drawing import score_of

_PATIENCE = 16  # under a trend nothing can be skimmed, so it is seldom tried


@step
def slide(core: Record, lane: Record, values: Pointer, count: int, thresholds: Pointer) -> None:
    """Let each value replace the oldest, having noted the threshold that came before it.

    The ring must have no spare room and no times. The caller moves `lane.seen` and `ring.end` on.
    """
    ring, tail, seen = lane.ring, lane.tails[0], lane.seen
    row = failures = 0
    while row < count:
        lane.seen = seen + row  # by which a band tells its age
        band.settle_side(core, lane, 0)
        thresholds[row] = tail.value
        oldest, skipped = shifted(floats(ring.values), ring.head), 0
        if failures < _PATIENCE or failures % _PATIENCE == 0:
            most = min(ring.count - ring.head, count - row) - 1
            skipped = _skim(
                core, tail, oldest, shifted(values, row), most, shifted(thresholds, row)
            )
        failures = (failures + 1) * (skipped == 0)
        old, new = oldest[skipped], values[row + skipped]
        oldest[skipped], head = new, ring.head + skipped + 1
        ring.head, row = head if head < ring.count else 0, row + skipped + 1
        band.count_side(core, lane, 0, score_of(core, old), -1)
        band.count_side(core, lane, 0, score_of(core, new), 1)
    lane.seen = seen


@inlined
def _skim(
    core: Record, tail: Record, oldest: Pointer, values: Pointer, most: int, thresholds: Pointer
) -> int:
    """Replace up to `most` values while the band stays as it is, and return how many.

    Such a change only moves the threshold to a neighbour in its block. The threshold that follows
    each change is noted too.
    """
    index = tail.rank - 1 - tail.below - tail.at_floor
    if not tail.drawn:
        return 0
    if not 0 <= index < tail.inside:
        return _skim_ties(core, tail, oldest, values, most, thresholds)
    scores, length = blocks.at_cursor(tail)
    floor, ceiling, folded = tail.floor, tail.ceiling, core.folded
    row, place = 0, index - tail.before
    while row < most:
        old, new = oldest[row], values[row]
        if folded:
            old, new = abs(old), abs(new)
        rise = int(old < floor) - int(new < floor)
        touches = int(old <= ceiling) - int(old < floor) + int(new <= ceiling) - int(new < floor)
        if touches or np.uint64(place + rise) >= np.uint64(length):
            break
        oldest[row], place, row = values[row], place + rise, row + 1
        thresholds[row] = scores[place]
    tail.below -= place - (index - tail.before)
    return row


@step
def _skim_ties(
    core: Record, tail: Record, oldest: Pointer, values: Pointer, most: int, thresholds: Pointer
) -> int:
    """Skim while the threshold is an edge of the band, and has too many ties to move."""
    before, ties = tail.below, tail.at_floor
    if tail.rank > before + ties:
        before, ties = before + ties + tail.inside, tail.at_ceiling
    count = min(most, tail.rank - 1 - before, before + ties - tail.rank)
    floor, ceiling, folded, threshold = tail.floor, tail.ceiling, core.folded, tail.value
    below = at_floor = at_ceiling = inside = 0
    for row in range(count):
        old, new = oldest[row], values[row]
        if folded:
            old, new = abs(old), abs(new)
        below += int(new < floor) - int(old < floor)
        at_floor += int(new == floor) - int(old == floor)
        at_ceiling += int(new == ceiling) - int(old == ceiling)
        inside += ((floor < old) & (old < ceiling)) | ((floor < new) & (new < ceiling))
    if count <= 0 or inside:
        return 0
    tail.below += below
    tail.at_floor += at_floor
    tail.at_ceiling += at_ceiling
    move(oldest, values, count)
    for row in range(count):
        thresholds[row + 1] = threshold
    return count
