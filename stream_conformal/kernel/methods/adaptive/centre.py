"""Where the next residual is expected: a robust regression on what came just before."""

import math

from ....jit import inlined
from ....jit.pointers import Record
from .. import ridge
from ..numbers import TINY, clip, towards
from .state import FEATURES

_FAST, _SLOW, _SLOWEST = 0.3, 0.04, 0.0014
_ANCHOR_REACH = 12.0  # in usual errors
_SPIKE = 30.0  # likewise


@inlined
def predict(state: Record, shared: Record, memo: Record, anchor: float) -> None:
    features, reach = memo.features, _ANCHOR_REACH * state.usual_error
    features[0], features[1] = state.last, state.before_last
    features[2], features[3] = state.fast_mean, state.slow_mean
    features[4] = clip(anchor - state.last_anchor, reach)
    features[5] = clip(anchor - state.mean_anchor, reach)
    features[6] = shared.residual * state.usual_error
    memo.anchor = anchor
    memo.centre = clip(ridge.predict(state.fit, features), 2 * state.largest)


@inlined
def tame(state: Record, residual: float) -> float:
    """Cut a lone spike down to size. A second jump in a row is believed."""
    jump, reach = abs(residual - state.last), _SPIKE * max(state.usual_error, state.last_jump)
    state.last_jump = jump
    return (
        residual if jump <= reach or reach == 0 else state.last + clip(residual - state.last, reach)
    )


@inlined
def train(state: Record, shared: Record, memo: Record, residual: float, trust: float) -> None:
    # Between the spread of the moment and the usual one, so that calm rows do not drown the rest.
    spread = (memo.spreads[0] + memo.spreads[1]) / 2
    unit = math.sqrt(spread) * math.sqrt(state.usual_error + TINY)
    share = 1 / (1 + state.feedback.lag)
    ridge.add(state.fit, memo.features, residual, residual - memo.centre, unit, share)
    ridge.sweep(state.fit, shared.coefficients, trust)


@inlined
def lend(state: Record, shared: Record, rate: float) -> None:
    for index in range(FEATURES):
        own = state.fit.coefficients[index]
        shared.coefficients[index] = towards(shared.coefficients[index], own, rate)


@inlined
def remember(state: Record, memo: Record, residual: float) -> None:
    state.before_last, state.last = state.last, residual
    state.largest = max(state.largest, abs(residual))
    state.fast_mean = towards(state.fast_mean, residual, _FAST)
    state.slow_mean = towards(state.slow_mean, residual, _SLOW)
    state.last_anchor = memo.anchor
    rate = max(_SLOWEST, 1 / state.feedback.labels)
    state.mean_anchor = towards(state.mean_anchor, memo.anchor, rate)
