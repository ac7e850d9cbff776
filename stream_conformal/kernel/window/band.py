"""Exact order statistics from a sorted band around the wanted rank.

A score outside the band cannot be the threshold, so it is only counted. The scores inside are held
in `blocks`, from which a batch reads its thresholds. Single events read theirs from a SortedList,
which `mail` keeps in step. When the rank leaves the band, `drawing` makes a new one.
"""

import math

from ...jit import inlined, step
from ...jit.pointers import Record
from .. import mail
from ..layout.window import HELD, NEARBY
from ..memory import reserve
from . import blocks
from .drawing import LONG_LIFE, draw, score_of


@inlined
def count(core: Record, lane: Record, value: float, change: int) -> None:
    """Note that `value` joined the window (`change` 1) or left it (-1)."""
    score = score_of(core, value)
    count_side(core, lane, 0, score, change)
    if core.tails == 2:
        count_side(core, lane, 1, score, change)


@inlined
def count_side(core: Record, lane: Record, side: int, score: float, change: int) -> None:
    tail = lane.tails[side]
    floor, ceiling = tail.floor, tail.ceiling
    # Ties with an edge are counted with no branch, since the processor could not guess it.
    tail.below += change * (score < floor)
    tail.at_floor += change * (score == floor)
    tail.at_ceiling += change * (score == ceiling)
    if int(floor < score) + int(score < ceiling) == 2:
        _count_inside(core, lane, side, score, change)


@step
def _count_inside(core: Record, lane: Record, side: int, score: float, change: int) -> None:
    tail = lane.tails[side]
    tail.inside += change
    too_wide = tail.doublings > 0 and lane.seen - tail.built_at > LONG_LIFE * lane.ring.count
    if not tail.drawn or tail.inside > tail.crowd or too_wide:
        tail.drawn = 0
    elif change < 0:
        blocks.remove(tail, score)
    else:
        tail.drawn = blocks.insert(tail, score)
    if tail.edition == core.edition and tail.drawn:
        _hold_change(core, lane, side, score, change)
    else:
        tail.edition = 0


@step
def _hold_change(core: Record, lane: Record, side: int, score: float, change: int) -> None:
    """Keep a change until the SortedList is next read, since a return to Python is slow."""
    tail = lane.tails[side]
    if score < tail.nearby[0]:
        tail.nearby_start += change
    elif not score > tail.nearby[max(tail.nearby_count - 1, 0)]:
        tail.nearby_count = 0
    tail.held[tail.held_count] = score
    tail.held_adds |= int(change > 0) << tail.held_count
    tail.held_count += 1
    if tail.held_count == HELD:
        _post_changes(core, lane, side)


@step
def _post_changes(core: Record, lane: Record, side: int) -> None:
    """Post the held changes, or give up the SortedList if the mail has no room for them."""
    tail = lane.tails[side]
    if tail.edition == core.edition and core.mail_count + tail.held_count <= mail.MOST_CHANGES:
        for place in range(tail.held_count):
            message = mail.ADD if tail.held_adds >> place & 1 else mail.REMOVE
            mail.post(core, message, 2 * lane.number + side, tail.held[place])
    elif tail.held_count:
        tail.edition = 0
    tail.held_count = tail.held_adds = 0


@inlined
def settle(core: Record, lane: Record) -> bool:
    """Answer each tail's rank in `tail.value`. Return False if Python has been asked to."""
    settled = settle_side(core, lane, 0)
    return settle_side(core, lane, 1) and settled if core.tails == 2 else settled


@inlined
def settle_side(core: Record, lane: Record, side: int) -> bool:
    tail = lane.tails[side]
    index = tail.rank - 1 - tail.below - tail.at_floor
    if not (tail.drawn and 0 <= index < tail.inside):
        index = _settle_at_edge(core, lane, side)
        if index < 0:
            return True
    if core.in_batch:
        tail.value = blocks.at(tail, index)
        return True
    place = index - tail.nearby_start
    if tail.edition == core.edition and 0 <= place < tail.nearby_count:
        tail.value = tail.nearby[place]
        return tail.value == tail.value  # NaN until Python has read its mail
    _ask(core, lane, side, index)
    return False


@step
def _ask(core: Record, lane: Record, side: int, index: int) -> None:
    """Have Python read the threshold and its neighbours, to which it usually moves next."""
    tail = lane.tails[side]
    _post_changes(core, lane, side)
    if tail.edition != core.edition:
        blocks.copy_out(tail, reserve(core.scratch[side], tail.inside))
        mail.post(core, mail.REFILL, 2 * lane.number + side, float(tail.inside))
        tail.edition, core.is_refilling = core.edition, 1
    count = min(NEARBY, tail.inside)
    tail.nearby_start, tail.nearby_count = (
        min(max(index - NEARBY // 2, 0), tail.inside - count),
        count,
    )
    for place in range(NEARBY):
        tail.nearby[place] = math.nan
    mail.post(core, tail.nearby_start, 2 * lane.number + side, float(count))


@step
def _settle_at_edge(core: Record, lane: Record, side: int) -> int:
    """Return the rank's index in the band, drawn again if need be; or set its value, and -1."""
    tail = lane.tails[side]
    finite = 1 <= tail.rank <= lane.ring.count
    held = tail.at_floor + tail.inside + tail.at_ceiling * (tail.floor < tail.ceiling)
    if finite and not (tail.drawn and 0 < tail.rank - tail.below <= held):
        draw(core, lane, side)
    index = tail.rank - 1 - tail.below - tail.at_floor
    if not finite:
        tail.value = math.inf if tail.rank > 0 else -math.inf
    elif 0 <= index < tail.inside:
        return index
    else:
        tail.value = tail.floor if index < 0 else tail.ceiling
    return -1


@step
def place_of(core: Record, lane: Record, value: float) -> int:
    """Return how many scores are below this value's, and put those equal to it in `core.ties`.

    It serves the methods that set `core.places`, whose band is the whole window.
    """
    tail, score = lane.tails[0], score_of(core, value)
    if not tail.drawn:
        draw(core, lane, 0)
    place = blocks.place_of(tail, score)
    core.ties = blocks.place_of(tail, math.nextafter(score, math.inf)) - place
    return place


@step
def forget(lane: Record) -> None:
    """Have both bands drawn again when they are next needed."""
    for side in range(2):
        lane.tails[side].drawn = lane.tails[side].edition = 0
