"""Exact order statistics from a sorted band around the wanted rank.

A score outside the band cannot be the threshold, so it is only counted. The scores inside are held
in a SortedList between single events, and in `blocks` during a batch. When the rank leaves the
band, the band is drawn again from the ring in O(m). It doubles in width whenever that happens
twice within a fraction of a window, so the cost is O(log m) an event, amortised, on any input.
"""

import math

from ...jit import inlined, step
from ...jit.pointers import Record
from .. import mail, sorting
from ..layout import IN_BLOCKS, MAX_MAIL, UNBUILT
from ..memory import floats, reserve
from . import blocks

_MAIL_LIMIT = MAX_MAIL - 8
_LONG_LIFE = 2  # in windows; a band that lasts longer is wider than it needs to be
_AT_EDGE = -2


@inlined
def score_of(core: Record, value: float) -> float:
    """Return the number by which a value in the ring is ranked."""
    return abs(value) if core.folded else value


@inlined
def count(core: Record, lane: Record, value: float, change: int) -> None:
    """Note that `value` joined the window (`change` 1) or left it (-1)."""
    score = score_of(core, value)
    for side in range(core.tails):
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
    tail.picked = -1
    too_wide = tail.doublings > 0 and lane.seen - tail.built_at > _LONG_LIFE * lane.ring.count
    if tail.form != core.form or tail.inside > tail.crowd or too_wide:
        tail.form = UNBUILT
    elif tail.form == IN_BLOCKS:
        if change < 0:
            blocks.remove(tail, score)
        elif not blocks.insert(tail, score):
            tail.form = UNBUILT
    elif core.mail_count < _MAIL_LIMIT:
        mail.post(core, (mail.ADD if change > 0 else mail.REMOVE) + side * mail.LOWER, score)
    else:
        tail.form = UNBUILT


@inlined
def settle(core: Record, lane: Record) -> None:
    """Answer each tail's rank: in `tail.value` during a batch, and otherwise by mail."""
    for side in range(core.tails):
        tail = lane.tails[side]
        index = tail.rank - 1 - tail.below - tail.at_floor
        if tail.form != core.form or not 0 <= index < tail.inside:
            _settle_at_edge(core, lane, side)
        else:
            _pick(core, tail, side, index)


@inlined
def _pick(core: Record, tail: Record, side: int, index: int) -> None:
    if core.form == IN_BLOCKS:
        tail.value = blocks.at(tail, index)
    elif index != tail.picked:
        tail.picked = index
        mail.post(core, mail.PICK + side * mail.LOWER, float(index))


@step
def _settle_at_edge(core: Record, lane: Record, side: int) -> None:
    tail = lane.tails[side]
    finite = 1 <= tail.rank <= lane.ring.count
    in_band = 0 < tail.rank - tail.below <= tail.at_floor + tail.inside + tail.at_ceiling
    if (finite and not in_band) or ((finite or core.places) and tail.form != core.form):
        _draw(core, lane, side)
    index = tail.rank - 1 - tail.below - tail.at_floor
    if not finite:
        value = math.inf if tail.rank > 0 else -math.inf
    elif 0 <= index < tail.inside:
        _pick(core, tail, side, index)
        return
    else:
        value = tail.floor if index < 0 else tail.ceiling
    if core.form != IN_BLOCKS and (tail.picked != _AT_EDGE or tail.value != value):
        mail.post(core, mail.VALUE + side * mail.LOWER, value)
    tail.picked, tail.value = _AT_EDGE, value


@step
def _draw(core: Record, lane: Record, side: int) -> None:
    """Centre the band on the tail's rank, and sort what lies inside it."""
    tail, ring = lane.tails[side], lane.ring
    size = ring.count
    lasted = lane.seen - tail.built_at
    if lasted > _LONG_LIFE * size:
        tail.doublings = max(tail.doublings - 1, 0)
    elif lasted < size // 4 and (tail.form == core.form or tail.inside > tail.crowd):
        tail.doublings = min(tail.doublings + 1, 30)
    reach = 2**40 if core.places else (4 + int(0.7 * math.sqrt(size))) << tail.doublings

    # One buffer a side, because Python reads both after a single call.
    scores = reserve(core.scratch if side == 0 else core.second_scratch, size + 1)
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
    tail.form, tail.picked = core.form, -1
    if core.form == IN_BLOCKS:
        blocks.fill(tail, scores, inside)
    else:
        mail.post(core, mail.REFILL + side * mail.LOWER, float(inside))


@step
def forget(lane: Record) -> None:
    """Have both bands drawn again when they are next needed."""
    for side in range(2):
        lane.tails[side].form = UNBUILT
        lane.tails[side].picked = -1
