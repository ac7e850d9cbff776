"""The adaptive method: calibrate (residual - centre) / spread, and steer the level."""

import math

from ....jit import inlined
from ....jit.pointers import Record
from ...memory import level_of
from .. import feedback
from ..feedback import LOWER, UPPER, Frame
from ..numbers import HUGE, TINY, clip, towards
from . import centre, level, spread
from .state import MEMO, SHARED, STATE, memo_of, shared_of, state_of

FOLLOWER_MEMO = feedback.MEMO

__all__ = ["MEMO", "SHARED", "STATE", "aim", "frame", "largest_score", "learn", "limits"]

_BORROWED_LABELS = 200.0  # what the other lanes' thresholds are worth to a small lane
_NEWS_RATE, _LESSON_RATE = 0.1, 0.01
_NEWS_CAP = 5.0
_FEW_REPEATS = 0.25


def largest_score(allowance: float) -> float:
    """Return the most spreads that a score in the window may count, so no spike sets a bound."""
    return max(4.5, 1 / math.sqrt(allowance))


def aim(core: Record, lane: Record) -> None:
    level.aim(core, lane, state_of(lane).feedback)


def frame(core: Record, lane: Record, zero: float) -> Frame:
    _forecast(core, lane, zero)
    memo = memo_of(core)
    least = -math.inf if state_of(lane).signed or zero != zero else zero
    return memo.centre, memo.spreads[LOWER], memo.spreads[UPPER], least, math.inf


@inlined
def _forecast(core: Record, lane: Record, zero: float) -> None:
    state, shared, memo = state_of(lane), shared_of(core), memo_of(core)
    centre.predict(state, shared, memo, clip(-zero, HUGE) if zero == zero else 0.0)
    spread.predict(core, state, shared, memo)


def limits(core: Record, lane: Record, zero: float) -> tuple[float, float]:
    state, memo = state_of(lane), memo_of(core)
    warm = lane.ring.count >= level_of(core, lane).scores_needed
    if core.classifies:
        threshold = level.stretch(core, state.feedback, UPPER, lane.tails[UPPER].value)
        return -math.inf, threshold if warm else math.inf
    if level_of(core, lane).follows:
        return _limits_of_follower(core, lane) if warm else (-math.inf, math.inf)
    _forecast(core, lane, zero)
    memo.warm = warm
    memo.thresholds[UPPER] = lane.tails[UPPER].value if warm else 0.0
    memo.thresholds[LOWER] = -lane.tails[LOWER].value if warm and core.tails == 2 else 0.0
    if not warm:
        return -math.inf, math.inf
    high = _residual_at(memo, _threshold(core, lane, UPPER))
    low = _residual_at(memo, -_threshold(core, lane, LOWER)) if core.tails == 2 else -math.inf
    if state.last == state.before_last:  # a run of one value, which the centre only approaches
        low, high = min(low, state.last), max(high, state.last)
    if state.signed or zero != zero:
        return low, high
    # One step inwards, because the lane steps each end outwards.
    return max(low, math.nextafter(zero, math.inf)), max(high, zero)


@inlined
def _limits_of_follower(core: Record, lane: Record) -> tuple[float, float]:
    ledger, memo = state_of(lane).feedback, memo_of(core)
    high = _residual_at(memo, level.stretch(core, ledger, UPPER, lane.tails[UPPER].value))
    if core.tails == 1:
        return -math.inf, high
    return _residual_at(memo, -level.stretch(core, ledger, LOWER, -lane.tails[LOWER].value)), high


@inlined
def _trust(lane: Record, shared: Record) -> float:
    """Return the share of all labels that other lanes have had: 0 for the only lane."""
    return max(0.0, 1 - (lane.seen + 1) / (shared.labels + 1))


@inlined
def _threshold(core: Record, lane: Record, side: int) -> float:
    state, shared, own = state_of(lane), shared_of(core), memo_of(core).thresholds[side]
    borrowed = _trust(lane, shared) * min(_BORROWED_LABELS, shared.lessons)
    blend = own + (shared.thresholds[side] - own) * borrowed / (borrowed + state.feedback.labels)
    if state.repeats > _FEW_REPEATS:
        # Repeats are covered at no width, and would hand their allowance to the rows that move.
        # So move towards the quantile of an exponential tail, whose mean is the spread.
        glut = (state.repeats - _FEW_REPEATS) / (1 - _FEW_REPEATS)
        blend = max(blend, -glut * math.log(feedback.allowance(core, lane)))
    return level.stretch(core, state.feedback, side, blend)


@inlined
def _residual_at(memo: Record, score: float) -> float:
    return memo.centre + score * memo.spreads[UPPER if score > 0 else LOWER]


def learn(core: Record, lane: Record, residual: float, miss: int, place: int) -> float:
    state, memo = state_of(lane), memo_of(core)
    feedback.note_delay(state.feedback, feedback.delay(core, lane))
    level.learn(core, lane, state.feedback, miss)
    if core.classifies or level_of(core, lane).follows:
        return residual
    if state.feedback.labels == 1:
        spread.start(state)
    if residual < -memo.anchor:
        state.signed = True

    residual = clip(residual, HUGE)
    tamed, pace = centre.tame(state, residual), 1 / math.sqrt(1 + state.feedback.lag)
    if memo.warm and state.feedback.labels > 1:
        _train(core, lane, tamed, miss, pace)
    spread.remember(state, memo, tamed - memo.centre, pace)
    centre.remember(state, memo, tamed, pace)
    shared_of(core).labels += 1

    error = residual - memo.centre
    unit = memo.spreads[UPPER if error > 0 else LOWER] if memo.warm else state.usual_error + TINY
    return clip(error / unit, level_of(core, lane).parameters[0])


@inlined
def _train(core: Record, lane: Record, residual: float, miss: int, pace: float) -> None:
    """Fit the lane's centre and spread, and trade what has been learnt with the other lanes."""
    state, shared, memo = state_of(lane), shared_of(core), memo_of(core)
    trust, error = _trust(lane, shared), residual - memo.centre
    centre.train(state, shared, memo, residual, trust)
    spread.train(core, lane, state, memo, error, miss, pace)

    shared.lessons += 1
    rate = max(_LESSON_RATE, 1 / shared.lessons)
    centre.lend(state, shared, rate)
    spread.exchange(state, shared, rate, trust / state.feedback.labels)
    for side in range(core.tails):
        shared.thresholds[side] = towards(shared.thresholds[side], memo.thresholds[side], rate)
    inverse = 1 / (state.usual_error + TINY)
    news = clip((residual - memo.bias) * inverse, _NEWS_CAP)
    shared.residual = towards(shared.residual, news, _NEWS_RATE)
    shared.error = towards(shared.error, min(abs(error) * inverse, _NEWS_CAP), _NEWS_RATE)
