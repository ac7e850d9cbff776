"""Conformal PID control (Angelopoulos, Candes and Tibshirani, 2023).

The threshold is a forecast of the score, plus a tracked quantile, plus an integral of the misses.
The paper assumes bounded scores. Here a spike is cut down before it is learnt, and a state that is
out of all proportion to the trailing scores starts again from them.
"""

import math

from ...jit import inlined, locates, step
from ...jit.pointers import Record
from ..layout.base import FLOAT, record
from ..memory import level_of
from . import feedback, ridge
from .feedback import FEEDBACK, LOWER, UPPER
from .numbers import HUGE, TINY, clip, towards
from .storage import address_of, memo_address

_STEP, _INTEGRATOR, _SCORECASTER = range(3)  # places in `level.parameters`
_LAGS = 3
_TRAILING = 100  # the scores whose range sets the gains
_BURN_IN = 20  # after this many labels, steps during the warm-up get smaller
_FAR = 10.0  # a distance of this many trailing ranges is out of proportion
_ENOUGH = 10  # the scores that it takes to tell a spike
_COLLAPSE = 30.0  # restart if the range shrinks this many times at once: a burst has just left it
_SATURATION = 2 / math.pi * (1 - 1 / math.log(10_000))

MEMO = record(
    seen=FLOAT,
    bounded=FLOAT,
    mean=FLOAT,
    forecast=FLOAT,
    features=(FLOAT, _LAGS),
    thresholds=(FLOAT, 2),
)

STATE = record(
    feedback=FEEDBACK,
    tracked=(FLOAT, 2),
    usual_range=FLOAT,  # the integrator's gain, which must settle to a constant
    mean=FLOAT,
    usual_error=FLOAT,
    fit=ridge.layout(_LAGS),
    trailing=(FLOAT, _TRAILING),
)
_FLOATS = STATE.itemsize // 8


@locates(STATE)
def _state(lane: Record) -> int:
    return address_of(lane.method, _FLOATS)


@locates(MEMO)
def _memo(core: Record, lane: Record) -> int:
    return memo_address(core, level_of(core, lane).memo_at)


aim = feedback.rest


def limits(core: Record, lane: Record, zero: float) -> tuple[float, float]:
    memo = _memo(core, lane)
    _plan(core, lane, _state(lane), memo)
    memo.bounded = lane.ring.count >= level_of(core, lane).scores_needed
    if not memo.bounded:
        return -math.inf, math.inf
    low, high = feedback.as_limits(core, memo.thresholds[UPPER], memo.thresholds[LOWER])
    # Where the paper's set is empty, issue a point.
    return (low, high) if low <= high else (low / 2 + high / 2, low / 2 + high / 2)


@step
def _plan(core: Record, lane: Record, state: Record, memo: Record) -> None:
    """Write the forecast and each tail's threshold into the memo."""
    labels = int(state.feedback.labels)
    for lag in range(_LAGS):
        memo.features[lag] = state.trailing[(labels - 1 - lag) % _TRAILING] - state.mean
    forecast = clip(state.mean + ridge.predict(state.fit, memo.features), HUGE)
    memo.mean, memo.forecast = (
        state.mean,
        forecast if level_of(core, lane).parameters[_SCORECASTER] else 0.0,
    )
    for side in range(core.tails):
        integral = (
            _integral(state, side)
            if level_of(core, lane).parameters[_INTEGRATOR] and labels
            else 0.0
        )
        memo.thresholds[side] = (1 - 2 * side) * memo.forecast + state.tracked[side] + integral


@inlined
def _integral(state: Record, side: int) -> float:
    labels = state.feedback.labels
    angle = feedback.pressure(state.feedback, side) * math.log(labels) / (labels * _SATURATION)
    if angle >= math.pi / 2:
        return math.inf
    return state.usual_range * math.tan(max(angle, -math.pi / 4))


def learn(core: Record, lane: Record, residual: float, miss: int, place: int) -> float:
    state, memo = _state(lane), _memo(core, lane)
    if not memo.bounded:
        _plan(core, lane, state, memo)
    score = clip(feedback.score_of(core, UPPER, residual), HUGE)
    score, trailing_range, earlier_range = _remember(state, score)
    feedback.note_delay(state.feedback, feedback.delay(core, lane))
    pace = 1 / (1 + state.feedback.lag)
    # A warm-up prediction has just been planned again, so its label does not count as late.
    gain = pace if memo.bounded else max(pace, min(1.0, _BURN_IN / state.feedback.labels))
    for side in range(core.tails):
        # Judge each tail by its own threshold, or ends that have crossed would stay crossed.
        missed = feedback.score_of(core, side, residual) > memo.thresholds[side]
        surplus = missed - feedback.allowance(core, lane)
        state.feedback.debts[side] += surplus * memo.bounded
        state.tracked[side] += (
            level_of(core, lane).parameters[_STEP] * gain * trailing_range * surplus
        )

    error, first = score - memo.forecast, 1 / state.feedback.labels
    state.usual_range = towards(state.usual_range, trailing_range, first)
    state.mean = towards(state.mean, score, max(0.001, first))
    is_full, far = state.feedback.labels > _TRAILING, _FAR * trailing_range + TINY
    # A late label may bring a forecast that was made while a spike was still in the state.
    if not is_full or max(abs(error), _FAR * abs(memo.mean - state.mean)) <= far:
        state.usual_error = towards(state.usual_error, abs(error), max(0.01, first))
        unit = state.usual_error + TINY
        row = ridge.standardise(memo.features, score - memo.mean, error, unit)
        ridge.add(state.fit, memo.features, row, pace, ridge.MEMORY)
        ridge.sweep(state.fit, state.fit.coefficients, 0.0, ridge.PENALTY)
    is_adrift = earlier_range > _COLLAPSE * trailing_range or _reach(core, lane, state, score) > far
    if is_full and is_adrift and not _is_repaying(core, lane, state):
        _restart(core, lane, state, trailing_range)
    return residual


@inlined
def _remember(state: Record, score: float) -> tuple[float, float, float]:
    """Add a score to the trailing ones. Return it as kept, and their range after and before."""
    labels = int(state.feedback.labels)
    slot = labels % _TRAILING
    leaving = state.trailing[slot]
    least = most = state.trailing[(labels - 1) % _TRAILING] if labels else score
    state.trailing[slot] = least
    for index in range(min(labels, _TRAILING)):
        least, most = min(least, state.trailing[index]), max(most, state.trailing[index])
    # Each score that is cut widens the range, so a lasting change is soon believed.
    room = _FAR * max(most - least, state.usual_range)
    if labels >= _ENOUGH and room > 0:
        score = min(max(score, least - room), most + room)
    state.trailing[slot] = score
    return score, max(most, score) - min(least, score), max(most, leaving) - min(least, leaving)


@inlined
def _reach(core: Record, lane: Record, state: Record, score: float) -> float:
    """Return the largest distance that the state holds, to compare with the trailing range."""
    reach = max(state.usual_range, abs(state.mean - score))
    origin = 0.0 if level_of(core, lane).parameters[_SCORECASTER] else score
    for side in range(core.tails):
        reach = max(reach, abs(state.tracked[side] - (1 - 2 * side) * origin))
    return reach


@inlined
def _is_repaying(core: Record, lane: Record, state: Record) -> bool:
    """Say whether the surplus of misses is more than a burst explains. A restart must then wait."""
    debt = max(state.feedback.debts[UPPER], state.feedback.debts[LOWER])
    excused = 2 * (_BURN_IN + state.feedback.lag) + math.sqrt(state.feedback.labels)
    return level_of(core, lane).parameters[_INTEGRATOR] != 0 and debt > excused


@step
def _restart(core: Record, lane: Record, state: Record, trailing_range: float) -> None:
    """Set the state from the trailing scores alone. The debts stay, and so the guarantee does."""
    # Summing differences keeps the mean of equal scores exact.
    mean = base = state.trailing[0]
    for index in range(_TRAILING):
        mean += (state.trailing[index] - base) / _TRAILING
    state.mean, state.usual_range, state.usual_error = mean, trailing_range, trailing_range / 4
    forecast = mean if level_of(core, lane).parameters[_SCORECASTER] else 0.0
    for side in range(core.tails):
        sign = 1.0 - 2 * side
        state.tracked[side] = _trailing_quantile(core, lane, state, sign) - sign * forecast
    ridge.copy(state.fit, state.fit, 0.0)


@inlined
def _trailing_quantile(core: Record, lane: Record, state: Record, sign: float) -> float:
    """Return the least of `sign` times the trailing scores that few enough of them exceed."""
    quantile = math.inf
    for index in range(_TRAILING):
        candidate, above = sign * state.trailing[index], 0
        for other in range(_TRAILING):
            above += sign * state.trailing[other] > candidate
        if above <= feedback.allowance(core, lane) * (_TRAILING - 1):
            quantile = min(quantile, candidate)
    return quantile
