"""Where the next residual is expected: the long-run bias, plus a regression on recent history."""

import math

from ....jit import inlined, step
from ....jit.pointers import Record
from .. import ridge
from ..numbers import TINY, clip, is_picked, towards
from .state import FEATURES, PLENTY, age_of, compares_anchor

_FAST, _SLOW, _REPEATS, _ANCHOR, _BIAS = 0.3, 0.04, 0.002, 0.0014, 0.0005  # running means' rates
_REACH = 12.0  # the most, in usual errors, that a move in the prediction may count
_SPIKE = 30.0  # a lone jump counts for at most this many usual errors
_SETTLED = 300.0  # labels, after which a lane's bias and coefficients change slowly
_SEASON = 2.0  # scales up the seasonal feature, so that the ridge shrinks it less
_SHARED_PENALTY = 100.0  # pulls a lane's coefficients towards the shared ones
_PENALTY_A_LANE, _MEMORY_A_LANE = 2.0, 25.0  # for each lane, since lanes' labels are correlated


@inlined
def predict(state: Record, shared: Record, memo: Record, seasonal: float) -> None:
    features, anchor = memo.features, memo.anchor
    bias, reach = state.bias, _REACH * state.usual_error
    features[0], features[1] = state.last - bias, state.before_last - bias
    features[2], features[3] = state.fast_mean - bias, state.slow_mean - bias
    features[4] = features[5] = 0.0
    if compares_anchor(state, memo):
        features[4] = clip(anchor - state.last_anchor, reach)
        features[5] = clip(anchor - state.mean_anchor, reach)
    features[6] = shared.residual * state.usual_error
    # An early bias may be luck. This feature lets the shared fit learn how much of it to keep.
    features[7] = clip(bias, reach) * (_SETTLED / (_SETTLED + age_of(state)))
    features[8] = _SEASON * seasonal
    memo.bias = bias
    memo.centre = clip(bias + ridge.predict(state.fit, features), 2 * state.largest)


@inlined
def cut_spike(state: Record, residual: float) -> float:
    """Return the residual with a lone spike clipped. A second jump in a row is kept whole."""
    jump, reach = abs(residual - state.last), _SPIKE * max(state.usual_error, state.last_jump)
    state.last_jump = jump
    return (
        residual if jump <= reach or reach == 0 else state.last + clip(residual - state.last, reach)
    )


@inlined
def train(state: Record, shared: Record, memo: Record, residual: float, trust: float) -> None:
    """Fit the regression of all lanes together, and the lane's own, which is shrunk to that."""
    # The unit is between the present spread and the usual one, or calm rows would dominate the fit.
    spread = (1 + state.last_widening) * (memo.spreads[0] + memo.spreads[1]) / 2
    unit = math.sqrt(spread) * math.sqrt(state.usual_error + TINY)
    row = ridge.standardise(memo.features, residual - memo.bias, residual - memo.centre, unit)
    share, labels = 1 / (1 + state.feedback.lag), int(state.feedback.labels)
    if shared.lanes > 1:
        _train_all(shared, memo, row, share)
    elif labels % 64 == 0:
        ridge.copy(shared.fit, state.fit, 1.0)
    ridge.add(state.fit, memo.features, row, share, ridge.MEMORY)
    if age_of(state) < _SETTLED or labels % 4 == 0:
        ridge.sweep(
            state.fit, shared.fit.coefficients, trust, ridge.PENALTY + trust * _SHARED_PENALTY
        )


@step
def _train_all(shared: Record, memo: Record, row: tuple[float, float], share: float) -> None:
    fit, lanes = shared.fit, shared.lanes
    memory, is_due = max(ridge.MEMORY, _MEMORY_A_LANE * lanes), is_picked(shared.lessons, 0.25)
    if shared.lessons < PLENTY:
        ridge.add(fit, memo.features, row, share, memory)
    elif is_due:
        ridge.add(fit, memo.features, row, 4 * share, 4 * memory)
    if is_due:
        ridge.sweep(fit, fit.coefficients, 0.0, ridge.PENALTY + _PENALTY_A_LANE * lanes)


@inlined
def inherit(state: Record, shared: Record, trust: float) -> None:
    for index in range(FEATURES):
        state.fit.coefficients[index] = trust * shared.fit.coefficients[index]


@inlined
def remember(state: Record, residual: float, pace: float) -> None:
    first = 1 / age_of(state)
    state.repeats = towards(state.repeats, residual == state.last, max(_REPEATS, first))
    state.before_last, state.last = state.last, residual
    state.largest = max(state.largest, abs(residual))
    state.fast_mean = towards(state.fast_mean, residual, max(_FAST, first))
    state.slow_mean = towards(state.slow_mean, residual, max(_SLOW, first))
    bias = towards(state.bias, residual, max(_BIAS * pace, first))
    # Keep the bias close to recent residuals, so that an outdated one is soon dropped.
    doubt = abs(state.slow_mean) + state.fast_error / 3
    state.bias = state.slow_mean + clip(bias - state.slow_mean, doubt)
    if first == 1:  # or the jump from 0 would pass for a large error
        state.before_last = math.nextafter(residual, math.inf)


@inlined
def remember_anchor(state: Record, memo: Record) -> None:
    if memo.is_unanchored:
        state.unanchored += 1
        return
    rate, label = max(_ANCHOR, 1 / (age_of(state) - state.unanchored)), memo.anchor + memo.centre
    state.last_anchor = memo.anchor
    state.mean_anchor = towards(state.mean_anchor, memo.anchor, rate)
    state.usual_label = towards(state.usual_label, abs(label), rate)


@inlined
def forget(state: Record) -> None:
    state.last = state.before_last = state.fast_mean = state.slow_mean = state.bias = 0.0
    state.last_anchor = state.mean_anchor = state.last_jump = state.largest = 0.0
    state.usual_label = state.unanchored = 0.0
    ridge.copy(state.fit, state.fit, 0.0)
