"""Conformal PID control (Angelopoulos, Candes and Tibshirani, 2023).

The threshold is a forecast of the score, plus a tracked quantile, plus an integral of the misses.
"""

import math

from ...jit import inlined, locates
from ...jit.pointers import Record
from ..layout import FLOAT, record
from . import feedback, ridge
from .feedback import FEEDBACK, LOWER, UPPER
from .numbers import HUGE, TINY, clip, towards
from .storage import address_of, memo_address

_STEP, _INTEGRATOR, _SCORECASTER = range(3)  # places in `core.parameters`
_LAGS = 3
_TRAILING = 100  # the scores whose range sets the gains
_SATURATION = 2 / math.pi * (1 - 1 / math.log(10_000))

_MEMO = record(seen=FLOAT, bounded=FLOAT, mean=FLOAT, forecast=FLOAT, features=(FLOAT, _LAGS))
MEMO_SIZE = _MEMO.itemsize // 8

_STATE = record(
    feedback=FEEDBACK,
    tracked=(FLOAT, 2),
    range=FLOAT,
    mean=FLOAT,
    usual_error=FLOAT,
    fit=ridge.layout(_LAGS),
    trailing=(FLOAT, _TRAILING),
)
_FLOATS = _STATE.itemsize // 8


@locates(_STATE)
def _state(lane: Record) -> int:
    return address_of(lane.method, _FLOATS)


@locates(_MEMO)
def _memo(core: Record) -> int:
    return memo_address(core)


aim = feedback.rest


def limits(core: Record, lane: Record, zero: float) -> tuple[float, float]:
    state, memo = _state(lane), _memo(core)
    labels = int(state.feedback.labels)
    for lag in range(_LAGS):
        memo.features[lag] = state.trailing[(labels - 1 - lag) % _TRAILING] - state.mean
    memo.mean, memo.bounded = state.mean, lane.ring.count >= core.scores_needed
    forecast = clip(state.mean + ridge.predict(state.fit, memo.features), HUGE)
    memo.forecast = forecast if core.parameters[_SCORECASTER] else 0.0
    if not memo.bounded:
        return -math.inf, math.inf
    upper, lower = _margin(core, state, UPPER), _margin(core, state, LOWER)
    if core.tails == 2:
        low, high = memo.forecast - lower, memo.forecast + upper
        return min(low, high), max(low, high)
    upper += memo.forecast
    return feedback.as_limits(core, max(upper, 0.0) if core.folded else upper, 0.0)


@inlined
def _margin(core: Record, state: Record, side: int) -> float:
    if not core.parameters[_INTEGRATOR]:
        return state.tracked[side]
    labels = state.feedback.labels
    angle = feedback.pressure(state.feedback, side) * math.log(labels) / (labels * _SATURATION)
    if angle >= math.pi / 2:
        return math.inf
    return state.tracked[side] + state.range * math.tan(max(angle, -math.pi / 4))


def learn(core: Record, lane: Record, residual: float, miss: int, place: int) -> float:
    state, memo = _state(lane), _memo(core)
    score = clip(feedback.score_of(core, UPPER, residual), HUGE)
    _remember(state, score)
    feedback.note_delay(state.feedback, lane.seen - memo.seen)
    pace = 1 / (1 + state.feedback.lag)
    if memo.bounded:
        feedback.note_miss(core, state.feedback, miss, math.inf)
        for side in range(core.tails):
            surplus = feedback.missed(core, miss, side) - feedback.allowance(core)
            state.tracked[side] += core.parameters[_STEP] * pace * state.range * surplus

    error, first = score - memo.forecast, 1 / state.feedback.labels
    state.usual_error = towards(state.usual_error, abs(error), max(0.01, first))
    state.mean = towards(state.mean, score, max(0.001, first))
    ridge.add(state.fit, memo.features, score - memo.mean, error, state.usual_error + TINY, pace)
    ridge.sweep(state.fit, state.fit.coefficients, 0.0)
    return residual


@inlined
def _remember(state: Record, score: float) -> None:
    labels = int(state.feedback.labels)
    state.trailing[labels % _TRAILING] = least = most = score
    for index in range(min(labels, _TRAILING)):
        least, most = min(least, state.trailing[index]), max(most, state.trailing[index])
    state.range = most - least
