"""What a label teaches its lane, and all lanes together."""

from ....jit import inlined, step
from ....jit.pointers import Record
from ...memory import floats, level_of, reserve
from .. import feedback
from ..feedback import LOWER, UPPER
from ..numbers import HUGE, TINY, clip, towards
from . import centre, context, level, newcomers, pool, season, spread
from .state import STATE_FLOATS, age_of, memo_of, pace_of, shared_of, state_of

_LATEST_RATE, _LESSON_RATE = 0.1, 0.01
_LATEST_CAP = 5.0
_LARGEST_SCORE = 1e9
_ABSURD = 1e12  # a usual error of this many times the label can only come from a bad value
_MOST_LANES = 1000.0  # the most that are counted, since the pool's memory grows with the count
_FIRST_FOR_CONTEXT = 6  # labels; with fewer, a lane's errors say more about it than about the case


def learn(core: Record, lane: Record, residual: float, miss: int, place: int) -> float:
    reserve(lane.method, STATE_FLOATS)
    level.learn(core, lane, state_of(lane).feedback, miss)
    if core.classifies or level_of(core, lane).follows:
        return residual
    return _learn(core, lane, clip(residual, HUGE), miss)


@step
def _learn(core: Record, lane: Record, residual: float, miss: int) -> float:
    width = context.width_of(core, core.context)
    context.make_room(core, width)
    state, shared, memo = state_of(lane), shared_of(core), memo_of(core)
    if state.feedback.labels == 1:
        _open(core, lane)
    shared.labels += 1
    is_negative = residual > -memo.anchor if core.side < 0 else residual < -memo.anchor
    if is_negative and not memo.is_unanchored:
        state.signed = shared.signed = True
    if _has_collapsed(state, memo, residual):
        _start_afresh(lane, state)

    # `known` counts the labels that the forecast was based on. If as many have come since, it is
    # stale. Score the label against the present bias then, or an old bias would inflate the spread.
    delay = feedback.delay(core, lane)
    known = age_of(state) - 1 - delay
    is_stale, effects = delay >= known, context.NO_EFFECTS
    takes_context = context.applies(core, width) and (is_stale or context.wants_label(shared))
    if takes_context:
        effects = context.effects(core, state, core.context, width)
    if is_stale:
        memo.centre, known = state.bias, known + delay
        memo.spreads[UPPER] = memo.spreads[LOWER] = state.usual_error + TINY
        spread.settle(state)
        context.note(memo, effects)
    state.last_widening = context.shape(core, state) - 1
    shape, pace = core.shape, pace_of(state)
    score = residual - shape.centre
    score = clip(score / shape.spreads[UPPER if score > 0 else LOWER], _LARGEST_SCORE)
    clipped = centre.cut_spike(state, residual)
    error = (clipped - shape.centre) / (1 + state.last_widening)

    if known > 1:
        pool.learn(core, shared, score, known)
    elif age_of(state) == 2:
        newcomers.learn(shared, state.last, residual)
    if takes_context and known >= _FIRST_FOR_CONTEXT:
        context.train(core, state, width, effects, score)
    if known > 1 and not is_stale:
        _train(core, lane, clipped - (shape.centre - memo.centre), error, miss, pace)
    spread.remember(state, error, pace)
    centre.remember(state, clipped, pace)
    centre.remember_anchor(state, memo)
    if known > 1:
        score /= pool.caution(level_of(core, lane), known)
    else:  # the forecast had no spread to speak of
        score = error / (state.usual_error + TINY) if known else 0.0
    season.remember(lane, memo.time, clipped)
    return clip(score, pool.largest_score(core))


@step
def _open(core: Record, lane: Record) -> None:
    """Start a lane from what the others have learnt, none of which has units."""
    state, shared = state_of(lane), shared_of(core)
    if shared.lanes == 1 and shared.newest == float(lane.salt):  # the only lane was recalibrated
        for index in range(core.shared.size):
            floats(core.shared)[index] = 0.0
    shared.lanes, shared.newest = min(shared.lanes + 1, _MOST_LANES), lane.salt
    spread.start(state)
    if shared.lessons:
        centre.inherit(state, shared, pool.trust(lane, shared))
        spread.exchange(state, shared, 0.0, pool.trust(lane, shared))


@inlined
def _has_collapsed(state: Record, memo: Record, residual: float) -> bool:
    """Say whether the labels' recent changes are all tiny beside the lane's usual error.

    Running means would take thousands of labels to forget a wild first one, or a fall in units.
    The older the lane, the smaller the moves must be, and the more of them in a row.
    """
    age, jump = age_of(state), abs(residual - state.last)
    move = abs(residual + memo.anchor - (state.last + state.last_anchor))
    if jump * min(10 + age, 1000.0) >= state.usual_error:
        state.calm = 0
    elif jump and move > 1e-6 * jump:
        state.calm += 1
    else:  # a repeated label says nothing about the units, unless the errors are absurd beside it
        state.calm += state.usual_error > _ABSURD * max(abs(residual + memo.anchor), 1.0)
    return state.calm >= min(4 + age / 8, 30.0)


@step
def _start_afresh(lane: Record, state: Record) -> None:
    """Forget everything in the labels' units. The debts stay, and with them the guarantee."""
    state.began, state.calm = state.feedback.labels - 1, 0
    centre.forget(state)
    spread.forget(state)
    season.forget(lane)


@inlined
def _train(
    core: Record, lane: Record, residual: float, error: float, miss: int, pace: float
) -> None:
    """Fit the lane's centre and spread, and update what all lanes share.

    The residual and its error come without the effects of context.
    """
    state, shared, memo = state_of(lane), shared_of(core), memo_of(core)
    trust = pool.trust(lane, shared)
    centre.train(state, shared, memo, residual, trust)
    spread.train(core, lane, state, memo, error, miss, pace)

    shared.lessons += 1
    rate = max(_LESSON_RATE, 1 / shared.lessons)
    spread.exchange(state, shared, rate, trust / state.feedback.labels)
    inverse = 1 / (state.usual_error + TINY)
    latest = clip((residual - memo.bias) * inverse, _LATEST_CAP)
    shared.residual = towards(shared.residual, latest, _LATEST_RATE)
    shared.error = towards(shared.error, min(abs(error) * inverse, _LATEST_CAP), _LATEST_RATE)
