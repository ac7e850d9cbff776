"""Exact order statistics from a sorted band around the wanted rank.

A score outside the band cannot be the threshold, so it is only counted. The scores inside are held
in `blocks`, from which a batch reads its thresholds. Single events read theirs from a SortedList,
which `mail` keeps in step. When the rank leaves the
band, the band is drawn again from the ring in O(m). It doubles in width whenever that happens
twice within a fraction of a window, so the cost is O(log m) an event, amortised, on any input.
"""

import math

from ...jit import inlined, step
from ...jit.pointers import Record
from .. import mail, sorting
from ..memory import floats, reserve
from . import blocks

_LONG_LIFE = 2  # in windows; a band that lasts longer is wider than it needs to be


@inlined
def score_of(core: Record, value: float) -> float:
    """Return the number by which a value in the ring is ranked."""
    return abs(value) if core.folded else value


@inlined
def count(core: Record, lane: Record, value: float, change: int) -> None:
    """Note that `value` joined the window (`change` 1) or left it (-1)."""
    score = score_of(core, value)
    _count_side(core, lane, 0, score, change)
    if core.tails == 2:
        _count_side(core, lane, 1, score, change)


@inlined
def _count_side(core: Record, lane: Record, side: int, score: float, change: int) -> None:
    tail = lane.tails[side]
    tail.below += change * (score < tail.floor)
    if min(max(score, tail.floor), tail.ceiling) == score:  # one branch to guess, not two
        _count_in_band(core, lane, side, score, change)


@step
def _count_in_band(core: Record, lane: Record, side: int, score: float, change: int) -> None:
    tail = lane.tails[side]
    if score == tail.floor:
        tail.at_floor += change
        return
    if score == tail.ceiling:
        tail.at_ceiling += change
        return
    tail.inside += change
    if not score > tail.value:  # a higher score leaves the threshold and its index alone
        tail.picked = -1
    too_wide = tail.doublings > 0 and lane.seen - tail.built_at > _LONG_LIFE * lane.ring.count
    if not tail.drawn or tail.inside > tail.crowd or too_wide:
        tail.drawn = 0
    elif change < 0:
        blocks.remove(tail, score)
    else:
        tail.drawn = blocks.insert(tail, score)
    if tail.edition == core.edition and tail.drawn and core.mail_count < mail.MOST_CHANGES:
        mail.post(core, mail.ADD if change > 0 else mail.REMOVE, 2 * lane.number + side, score)
    else:
        tail.edition = 0


@inlined
def settle(core: Record, lane: Record) -> bool:
    """Answer each tail's rank in `tail.value`. Return False if Python has been asked to."""
    settled = _settle_side(core, lane, 0)
    return _settle_side(core, lane, 1) and settled if core.tails == 2 else settled


@inlined
def _settle_side(core: Record, lane: Record, side: int) -> bool:
    tail = lane.tails[side]
    index = tail.rank - 1 - tail.below - tail.at_floor
    if not (tail.drawn and 0 <= index < tail.inside):
        index = _settle_at_edge(core, lane, side)
        if index < 0:
            return True
    if core.in_batch:
        tail.value, tail.picked = blocks.at(tail, index), -1
    elif index != tail.picked or tail.value != tail.value:
        _ask(core, lane, side, index)
        return False
    return True


@step
def _ask(core: Record, lane: Record, side: int, index: int) -> None:
    tail = lane.tails[side]
    if tail.edition != core.edition:
        blocks.copy_out(tail, reserve(core.scratch[side], tail.inside))
        mail.post(core, mail.REFILL, 2 * lane.number + side, float(tail.inside))
        tail.edition, core.is_refilling = core.edition, 1
    mail.post(core, index, 2 * lane.number + side, 0.0)
    tail.picked, tail.value = index, math.nan


@step
def _settle_at_edge(core: Record, lane: Record, side: int) -> int:
    """Return the rank's index in the band, drawn again if need be; or set its value, and -1."""
    tail = lane.tails[side]
    finite = 1 <= tail.rank <= lane.ring.count
    in_band = 0 < tail.rank - tail.below <= tail.at_floor + tail.inside + tail.at_ceiling
    if finite and not (in_band and tail.drawn):
        _draw(core, lane, side)
    index = tail.rank - 1 - tail.below - tail.at_floor
    if not finite:
        tail.value = math.inf if tail.rank > 0 else -math.inf
    elif 0 <= index < tail.inside:
        return index
    else:
        tail.value = tail.floor if index < 0 else tail.ceiling
    tail.picked = -1
    return -1


@step
def place_of(core: Record, lane: Record, value: float) -> int:
    """Return how many scores are below this value's, and put those equal to it in `core.ties`.

    It serves the methods that set `core.places`, whose band is the whole window.
    """
    tail, score = lane.tails[0], score_of(core, value)
    if not tail.drawn:
        _draw(core, lane, 0)
    place = blocks.place_of(tail, score)
    core.ties = blocks.place_of(tail, math.nextafter(score, math.inf)) - place
    return place


@step
def _draw(core: Record, lane: Record, side: int) -> None:
    """Centre the band on the tail's rank, and sort what lies inside it."""
    tail, ring = lane.tails[side], lane.ring
    size = ring.count
    lasted = lane.seen - tail.built_at
    if lasted > _LONG_LIFE * size:
        tail.doublings = max(tail.doublings - 1, 0)
    elif lasted < size // 4 and (tail.drawn or tail.inside > tail.crowd):
        tail.doublings = min(tail.doublings + 1, 30)
    reach = 2**40 if core.places else (4 + int(0.7 * math.sqrt(size))) << tail.doublings

    scores = reserve(core.scratch[side], size + 1)
    spare = reserve(core.spare, size + 1)
    values, unwrapped = floats(ring.values), min(size, ring.values.size - ring.head)
    for index in range(unwrapped):
        scores[index] = score_of(core, values[ring.head + index])
    for index in range(unwrapped, size):
        scores[index] = score_of(core, values[index - unwrapped])

    floor, ceiling = -math.inf, math.inf
    if tail.rank > reach:
        floor = sorting.select(scores, size, tail.rank - 1 - reach, spare)
    below = above = 0
    for index in range(size):
        score = scores[index]
        scores[above] = score
        below += score < floor
        above += score > floor
    passed = size - above
    if tail.rank + reach <= size:
        index = tail.rank - 1 + reach - passed
        ceiling = sorting.select(scores, above, index, spare) if index >= 0 else floor
    inside = at_ceiling = 0
    for index in range(above):
        score = scores[index]
        scores[inside] = score
        inside += score < ceiling
        at_ceiling += score == ceiling
    sorting.sort(scores, inside, spare)

    tail.floor, tail.ceiling = floor, ceiling
    tail.below, tail.at_floor = below, passed - below
    tail.inside, tail.at_ceiling = inside, at_ceiling
    tail.crowd, tail.built_at = 4 * reach, lane.seen
    blocks.fill(tail, scores, inside)
    tail.drawn, tail.edition, tail.picked = 1, 0, -1


@step
def forget(lane: Record) -> None:
    """Have both bands drawn again when they are next needed."""
    for side in range(2):
        lane.tails[side].drawn = lane.tails[side].edition = 0
