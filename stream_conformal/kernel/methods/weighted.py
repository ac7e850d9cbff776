"""Nonexchangeable conformal prediction (Barber, Candes, Ramdas and Tibshirani, 2023).

A score of age i weighs decay ** i, and the new score weighs 1 and is taken to be infinite. The
state lists the scores that still have weight, largest first. Rather than fade them all at each
label, it raises the weight of the next, and rescales them when it clears out the expired.
"""

import math

from ...jit import inlined, locates
from ...jit.pointers import Pointer, Record, move, shifted
from ..layout.base import FLOAT, record
from ..memory import floats, level_of, reserve
from ..window import ring
from . import feedback
from .feedback import UPPER
from .storage import address_of

STATE = record(count=FLOAT, newest=FLOAT)  # (score, weight) pairs follow
_FLOATS = STATE.itemsize // 8


@locates(STATE)
def _header(lane: Record) -> int:
    return address_of(lane.method, _FLOATS)


@inlined
def _pairs(lane: Record) -> tuple[Pointer, int]:
    count = min(int(_header(lane).count), (lane.method.size - _FLOATS) // 2)
    return shifted(floats(lane.method), _FLOATS), count


@inlined
def _weights(core: Record, lane: Record, header: Record) -> tuple[float, float]:
    """Return the weight below which a score has expired, and the total weight of the rest."""
    decay, horizon = level_of(core, lane).parameters[0], level_of(core, lane).parameters[1]
    faded = header.newest * decay ** min(lane.ring.count, horizon)
    return faded / math.sqrt(decay), (header.newest - faded) / (1 - decay)


aim = feedback.rest


def limits(core: Record, lane: Record, zero: float) -> tuple[float, float]:
    header, (pairs, count) = _header(lane), _pairs(lane)
    least, total = _weights(core, lane, header)
    own = header.newest / level_of(core, lane).parameters[0]
    spare = feedback.allowance(core, lane) * (total + own) - own
    upper = lower = math.inf
    if spare >= 0 and count > 0:
        upper = _walk(pairs, range(count), least, spare)
        if core.tails == 2:
            lower = -_walk(pairs, range(count - 1, -1, -1), least, spare)
    return feedback.as_limits(core, upper, lower)


@inlined
def _walk(pairs: Pointer, order: range, least: float, spare: float) -> float:
    """Return the first score at which the weight passed so far exceeds `spare`."""
    for index in order:
        weight = pairs[2 * index + 1]
        spare -= weight if weight > least else 0.0
        if spare < 0:
            break
    return pairs[2 * index]


def learn(core: Record, lane: Record, residual: float, miss: int, place: int) -> float:
    if ring.is_frozen(core, lane):
        return residual
    header, (pairs, count) = _header(lane), _pairs(lane)
    if count >= 1.25 * min(lane.ring.count, level_of(core, lane).parameters[1]):
        count = _clear_out(header, pairs, count, _weights(core, lane, header)[0])
    reserve(lane.method, _FLOATS + 2 * count + 2)
    header, (pairs, _) = _header(lane), _pairs(lane)

    score, place, end = feedback.score_of(core, UPPER, residual), 0, count
    while place < end:
        middle = (place + end) >> 1
        place, end = (middle + 1, end) if pairs[2 * middle] > score else (place, middle)
    move(shifted(pairs, 2 * place + 2), shifted(pairs, 2 * place), 2 * (count - place))
    header.count, header.newest = count + 1, header.newest / level_of(core, lane).parameters[0]
    pairs[2 * place], pairs[2 * place + 1] = score, header.newest
    return residual


@inlined
def _clear_out(header: Record, pairs: Pointer, count: int, least: float) -> int:
    kept = 0
    for index in range(count):
        score, weight = pairs[2 * index], pairs[2 * index + 1]
        pairs[2 * kept], pairs[2 * kept + 1] = score, weight / header.newest
        kept += weight > least
    header.newest = 1.0
    return kept
