"""A band's scores for compiled code: sorted blocks behind a sorted directory."""

import math

import numpy as np

from ...jit import inlined, step
from ...jit.pointers import Pointer, Record, move, pointer_at, shifted
from ..memory import floats, resize
from ..sorting import count_below

_BLOCK, _FILL = 256, 192
_STRIDE = 32
"""A change sweeps its block in whole strides. That needs no search and no guess at a length."""


@inlined
def _columns(tail: Record) -> tuple[Pointer, Pointer, Pointer]:
    """Return each block's ceiling, start in the pool and length. Unused blocks come last."""
    integers = pointer_at(tail.directory.address, np.int64, 8 * tail.directory.size)
    return floats(tail.directory), shifted(integers, tail.room), shifted(integers, 2 * tail.room)


@inlined
def _in_strides(length: int) -> int:
    return (length + _STRIDE - 1) & -_STRIDE


@step
def _slide(tail: Record, target: int, source: int, count: int) -> None:
    for column in range(3):
        entries = shifted(floats(tail.directory), column * tail.room)
        move(shifted(entries, target), shifted(entries, source), count)


@step
def fill(tail: Record, ordered: Pointer, count: int) -> None:
    """Hold `count` sorted scores, with room for about as many again."""
    tail.blocks = max(1, -(-count // _FILL))
    tail.room = room = 2 * tail.blocks if count > _BLOCK // 2 else 1
    size = 1 + (room * _BLOCK if room > 1 else min(_BLOCK, _in_strides(2 * count + 16)))
    if not size <= tail.pool.size <= size + size // 2:  # fresh memory is slow to touch
        resize(tail.pool, size)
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
def _find(tail: Record, value: float) -> tuple[int, Pointer, int]:
    """Return the first block that may hold `value`, with its scores and its length."""
    ceilings, starts, lengths = _columns(tail)
    block = tail.blocks - 1
    if block and value <= ceilings[block - 1]:  # under a trend it is mostly the last
        block = count_below(ceilings, block, value)
    return block, shifted(floats(tail.pool), starts[block]), lengths[block]


@inlined
def insert(tail: Record, value: float) -> bool:
    """Add a score, or return False if there is no room for another."""
    block, scores, length = _find(tail, value)
    scores[length] = value
    if length and value < scores[length - 1]:
        previous = -math.inf
        for index in range(_in_strides(length + 1)):
            held = scores[index]
            scores[index], previous = max(previous, min(held, value)), held
    _columns(tail)[2][block] = length + 1
    tail.before += block < tail.cursor
    return length + 1 < min(_BLOCK, tail.pool.size - 1) or _split(tail, block)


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


@inlined
def remove(tail: Record, value: float) -> None:
    """Remove a score that is present."""
    block, scores, length = _find(tail, value)
    ceilings, starts, lengths = _columns(tail)
    if value < scores[length - 1]:
        for index in range(_in_strides(length - 1)):  # it may read the pool's one spare place
            held, following = scores[index], scores[index + 1]
            scores[index] = held if held < value else following
    lengths[block] = length - 1
    tail.before -= block < tail.cursor
    if block == tail.blocks - 1:
        if length == 1 and block:  # so that the highest score is always in the last block
            tail.blocks -= 1
            if tail.cursor == block:
                tail.cursor, tail.before = block - 1, tail.before - lengths[block - 1]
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


@inlined
def at_cursor(tail: Record) -> tuple[Pointer, int]:
    """Return the scores of the block that `at` last read, and their number."""
    _, starts, lengths = _columns(tail)
    return shifted(floats(tail.pool), starts[tail.cursor]), lengths[tail.cursor]


@step
def place_of(tail: Record, value: float) -> int:
    """Return how many of the scores are less than `value`."""
    block, scores, length = _find(tail, value)
    place, lengths = count_below(scores, length, value), _columns(tail)[2]
    known = tail.cursor * (2 * block > tail.cursor)  # count from the cursor if that is nearer
    for between in range(known, block):
        place += lengths[between]
    for between in range(block, known):
        place -= lengths[between]
    return place + tail.before * (known > 0)
