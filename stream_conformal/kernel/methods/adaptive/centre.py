"""Where the next residual is expected: the long-run bias, plus a regression on recent history."""

import math

from ....jit import inlined
from ....jit.pointers import Record
from .. import ridge
from ..numbers import TINY, clip, towards
from .state import FEATURES

_FAST, _SLOW, _REPEATS, _ANCHOR, _BIAS = 0.3, 0.04, 0.002, 0.0014, 0.0005  # running means' rates
_REACH = 12.0  # the most, in usual errors, that a move in the prediction may count
_SPIKE = 30.0  # a jump beyond this many usual errors is doubted


@inlined
def predict(state: Record, shared: Record, memo: Record, anchor: float) -> None:
    features, bias, reach = memo.features, state.bias, _REACH * state.usual_error
    features[0], features[1] = state.last - bias, state.before_last - bias
    features[2], features[3] = state.fast_mean - bias, state.slow_mean - bias
    features[4] = clip(anchor - state.last_anchor, reach)
    features[5] = clip(anchor - state.mean_anchor, reach)
    features[6] = shared.residual * state.usual_error
    memo.anchor, memo.bias = anchor, bias
    memo.centre = clip(bias + ridge.predict(state.fit, features), 2 * state.largest)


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
    ridge.add(state.fit, memo.features, residual - memo.bias, residual - memo.centre, unit, share)
    ridge.sweep(state.fit, shared.coefficients, trust)


@inlined
def lend(state: Record, shared: Record, rate: float) -> None:
    for index in range(FEATURES):
        own = state.fit.coefficients[index]
        shared.coefficients[index] = towards(shared.coefficients[index], own, rate)


@inlined
def remember(state: Record, memo: Record, residual: float, pace: float) -> None:
    first = 1 / state.feedback.labels
    state.repeats = towards(state.repeats, residual == state.last, max(_REPEATS, first))
    state.before_last, state.last = state.last, residual
    state.largest = max(state.largest, abs(residual))
    state.fast_mean = towards(state.fast_mean, residual, _FAST)
    state.slow_mean = towards(state.slow_mean, residual, max(_SLOW, first))
    state.last_anchor = memo.anchor
    state.mean_anchor = towards(state.mean_anchor, memo.anchor, max(_ANCHOR, first))
    bias = towards(state.bias, residual, max(_BIAS * pace, first))
    # A bias lasts only while recent residuals bear it out, so a stale one cannot linger.
    doubt = abs(state.slow_mean) + state.fast_error / 3
    state.bias = state.slow_mean + clip(bias - state.slow_mean, doubt)
