"""How far from the centre the next residual may fall: for each side, a learnt mix of estimates."""

import math

from ....jit import inlined
from ....jit.pointers import Record
from .. import feedback
from ..feedback import LOWER, UPPER
from ..numbers import TINY, towards
from .state import ESTIMATES, age_of, compares_anchor, pace_of

_FAST, _MEDIUM, _SLOW, _SIDE = 0.25, 0.042, 0.0007, 0.3
_STALE = 30.0  # a slow estimate is capped at this many times the medium-speed one
_FIRST_RATE, _LAST_RATE, _EARLY = 0.1, 0.025, 500.0  # the weights settle after the early labels
_PINBALL = 0.8  # the part of the gradient that comes from misses; the rest is from sizes
_SHARE = 3e-6  # a floor under the weights, so that any can recover
_SETTLING = 0.003
_CAP = 5.0


@inlined
def start(state: Record) -> None:
    """Put most of the weight on the usual error, which is best when nothing changes."""
    for side in range(2):
        for index in range(ESTIMATES):
            state.weights[side, index] = 0.6 if index == 0 else 0.4 / (ESTIMATES - 1)


@inlined
def settle(state: Record) -> None:
    """Shift weight to the usual error, after it has been used to score a very late label."""
    for side in range(2):
        for index in range(ESTIMATES):
            target = _SHARE + (index == 0) * (1 - ESTIMATES * _SHARE)
            state.weights[side, index] = towards(state.weights[side, index], target, _SETTLING)


@inlined
def _estimate(memo: Record, side: int, index: int) -> float:
    return memo.estimates[index + side if index == ESTIMATES - 1 else index]


@inlined
def predict(core: Record, state: Record, shared: Record, memo: Record) -> None:
    estimates, usual = memo.estimates, state.usual_error
    label_size = 1.0
    if compares_anchor(state, memo):
        label_size = (abs(memo.anchor + memo.centre) + TINY) / (state.usual_label + TINY)
    jump, pace = abs(state.last - state.before_last) / (1 + state.last_widening), pace_of(state)
    estimates[0], estimates[1], estimates[2] = usual, state.medium_error, state.fast_error
    estimates[3], estimates[4] = state.last_error, usual + (jump - usual) * pace
    estimates[5], estimates[6] = usual * min(label_size, 100.0), usual * shared.error
    estimates[7], estimates[8] = state.side_errors[UPPER], state.side_errors[LOWER]
    for side in range(core.tails):
        spread = TINY
        for index in range(ESTIMATES):
            spread += state.weights[side, index] * _estimate(memo, side, index)
        memo.spreads[side] = memo.spreads[LOWER] = spread


@inlined
def train(
    core: Record, lane: Record, state: Record, memo: Record, error: float, miss: int, pace: float
) -> None:
    """Favour the larger estimates after a miss or a large error, and otherwise the smaller."""
    allowance = feedback.allowance(core, lane)
    rate = pace * max(pace * _FIRST_RATE / math.sqrt(1 + age_of(state) / _EARLY), _LAST_RATE)
    for side in range(core.tails):
        inverse = 1 / memo.spreads[side]
        surprise = (feedback.missed(core, miss, side) - allowance) / math.sqrt(allowance)
        excess = min(abs(error) * inverse, _CAP) - 1
        stakes = math.sqrt(min(memo.spreads[side] / (state.usual_error + TINY), 10.0))
        gain = rate * stakes * (_PINBALL * surprise + (1 - _PINBALL) * excess)
        total = 0.0
        for index in range(ESTIMATES):
            size = min(_estimate(memo, side, index) * inverse, _CAP)
            state.weights[side, index] *= max(0.5, 1 + gain * size)
            total += state.weights[side, index]
        scale = (1 - _SHARE) / total
        for index in range(ESTIMATES):
            state.weights[side, index] = state.weights[side, index] * scale + _SHARE / ESTIMATES


@inlined
def exchange(state: Record, shared: Record, lent: float, borrowed: float) -> None:
    """Move the weights of all lanes towards this lane's, and this lane's towards theirs."""
    for side in range(2):
        for index in range(ESTIMATES):
            gap = state.weights[side, index] - shared.weights[side, index]
            shared.weights[side, index] += gap * lent
            state.weights[side, index] -= gap * (1 - lent) * borrowed


@inlined
def remember(state: Record, error: float, pace: float) -> None:
    # The first error had no centre to be measured from, so the second overwrites it.
    size, first = abs(error), 1 / max(age_of(state) - 1, 1.0)
    state.last_error = towards(state.last_error, size, max(pace, first))
    state.fast_error = towards(state.fast_error, size, max(_FAST * pace, first))
    state.medium_error = towards(state.medium_error, size, max(_MEDIUM * pace, first))
    state.usual_error = towards(state.usual_error, size, max(_SLOW * pace, first))
    if size > 0:  # exact zeros say nothing about the units
        state.usual_error = min(state.usual_error, _STALE * state.medium_error)
    if first == 1:
        state.side_errors[UPPER] = state.side_errors[LOWER] = size
    side = UPPER if error > 0 else LOWER
    state.side_errors[side] = towards(state.side_errors[side], size, max(_SIDE * pace, first))
    state.side_errors[1 - side] = min(state.side_errors[1 - side], _STALE * state.medium_error)


@inlined
def forget(state: Record) -> None:
    state.last_error = state.fast_error = state.medium_error = state.usual_error = 0.0
    state.side_errors[UPPER] = state.side_errors[LOWER] = 0.0
    start(state)
