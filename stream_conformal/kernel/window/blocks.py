"""A band's scores for compiled code: sorted blocks behind a sorted directory."""

import math

import numpy as np

from ...jit import inlined, step
from ...jit.pointers import Pointer, Record, move, pointer_at, shifted
from ..memory import floats, resize
from ..sorting import count_below

_BLOCK, _FILL = 256, 192


@inlined
def _columns(tail: Record) -> tuple[Pointer, Pointer, Pointer]:
    """Return each block's ceiling, start in the pool and length. Unused blocks come last."""
    integers = pointer_at(tail.directory.address, np.int64, 8 * tail.directory.size)
    return floats(tail.directory), shifted(integers, tail.room), shifted(integers, 2 * tail.room)


@step
def _slide(tail: Record, target: int, source: int, count: int) -> None:
    for column in range(3):
        entries = shifted(floats(tail.directory), column * tail.room)
        move(shifted(entries, target), shifted(entries, source), count)


@step
def fill(tail: Record, ordered: Pointer, count: int) -> None:
    """Hold `count` sorted scores, with room for about as many again."""
    tail.blocks = max(1, -(-count // _FILL))
    tail.room = room = tail.blocks + tail.blocks // 2 + (count > _BLOCK // 2)
    resize(tail.pool, room * _BLOCK if room > 1 else min(_BLOCK, 2 * count + 16))
    resize(tail.directory, 3 * room)
    ceilings, starts, lengths = _columns(tail)
    for block in range(room):
        starts[block] = block * _BLOCK
    for block in range(tail.blocks):
        length = min(_FILL, count - block * _FILL)
        move(shifted(floats(tail.pool), block * _BLOCK), shifted(ordered, block * _FILL), length)
        lengths[block] = length
        last = block == tail.blocks - 1
        ceilings[block] = math.inf if last else ordered[(block + 1) * _FILL - 1]
    tail.cursor = tail.before = 0


@step
def copy_out(tail: Record, target: Pointer) -> None:
    """Write all the scores in order."""
    _, starts, lengths = _columns(tail)
    for block in range(tail.blocks):
        move(target, shifted(floats(tail.pool), starts[block]), lengths[block])
        target = shifted(target, lengths[block])


@inlined
def _find(tail: Record, value: float) -> tuple[int, Pointer, int, int]:
    """Return the first block that may hold `value`, its scores, its length and the place in it."""
    ceilings, starts, lengths = _columns(tail)
    block = count_below(ceilings, tail.blocks - 1, value)
    scores, length = shifted(floats(tail.pool), starts[block]), lengths[block]
    return block, scores, length, count_below(scores, length, value)


@step
def insert(tail: Record, value: float) -> bool:
    """Add a score, or return False if there is no room for another."""
    block, scores, length, place = _find(tail, value)
    move(shifted(scores, place + 1), shifted(scores, place), length - place)
    scores[place] = value
    _columns(tail)[2][block] = length + 1
    tail.before += block < tail.cursor
    return length + 1 < min(_BLOCK, tail.pool.size) or _split(tail, block)


@step
def _split(tail: Record, block: int) -> bool:
    if tail.blocks == tail.room:
        return False
    ceilings, starts, lengths = _columns(tail)
    unused, half = starts[tail.blocks], _BLOCK // 2
    _slide(tail, block + 1, block, tail.blocks - block)
    scores = shifted(floats(tail.pool), starts[block])
    move(shifted(floats(tail.pool), unused), shifted(scores, half), half)
    ceilings[block] = scores[half - 1]
    starts[block + 1] = unused
    lengths[block] = lengths[block + 1] = half
    tail.blocks += 1
    tail.cursor += block < tail.cursor
    return True


@step
def remove(tail: Record, value: float) -> None:
    """Remove a score that is present."""
    block, scores, length, place = _find(tail, value)
    ceilings, starts, lengths = _columns(tail)
    move(shifted(scores, place), shifted(scores, place + 1), length - place - 1)
    lengths[block] = length - 1
    tail.before -= block < tail.cursor
    if block == tail.blocks - 1:
        return
    if length > 1:
        # A ceiling is a score that is present, so a search never stops short of its ties.
        ceilings[block] = scores[length - 2]
        return
    emptied = starts[block]
    tail.blocks -= 1
    _slide(tail, block, block + 1, tail.blocks - block)
    starts[tail.blocks] = emptied
    tail.cursor -= block < tail.cursor


@inlined
def at(tail: Record, index: int) -> float:
    """Return the score at `index`, walking from the block that was last asked for."""
    _, starts, lengths = _columns(tail)
    while index < tail.before:
        tail.cursor -= 1
        tail.before -= lengths[tail.cursor]
    while index >= tail.before + lengths[tail.cursor]:
        tail.before += lengths[tail.cursor]
        tail.cursor += 1
    return floats(tail.pool)[starts[tail.cursor] + index - tail.before]


@step
def place_of(tail: Record, value: float) -> int:
    """Return how many of the scores are less than `value`."""
    block, _, _, place = _find(tail, value)
    lengths = _columns(tail)[2]
    for earlier in range(block):
        place += lengths[earlier]
    return place
