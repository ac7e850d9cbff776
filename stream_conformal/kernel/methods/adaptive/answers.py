"""From a lane's state to the residuals that it accepts. Nothing here changes that state."""

import math

from ....formulas.ladder import Frame
from ....jit import inlined
from ....jit.pointers import Record
from ...memory import lane_at, level_of
from .. import feedback
from ..feedback import LOWER, UPPER
from ..numbers import HUGE, clip
from . import centre, context, level, newcomers, pool, season, spread
from .state import MEMO_FLOATS, age_of, has_learnt, memo_of, shared_of, state_of

_FEW_REPEATS = 0.25
_PROOF = 200  # after a refill from scores, the labels needed to assume that none is negative
_LATEST = 1e18  # times are clipped to this, so that their hours fit an integer


def aim(core: Record, lane: Record) -> None:
    if has_learnt(lane):
        level.aim(core, lane, state_of(lane).feedback)
    else:
        lane.tails[UPPER].rank = lane.tails[LOWER].rank = 0


def frame(core: Record, lane: Record, zero: float) -> Frame:
    if not _forecast(core, lane, zero):
        return 0.0, 1.0, 1.0, -math.inf, math.inf
    shape, scale = core.shape, pool.caution(level_of(core, lane), age_of(state_of(lane)))
    least, greatest = _possible(core, lane, zero)
    return shape.centre, scale * shape.spreads[LOWER], scale * shape.spreads[UPPER], least, greatest


def limits(core: Record, lane: Record, zero: float) -> tuple[float, float]:
    """Return the accepted residuals. A further level reuses the forecast in `core.shape`."""
    own, leader = level_of(core, lane), lane_at(core, lane.home)
    has_shape = has_learnt(leader) if own.follows else _forecast(core, lane, zero)
    if not has_learnt(lane):
        return -math.inf, math.inf
    has_rank = lane.ring.count >= own.scores_needed
    if core.classifies:
        push = level.push_of(core, state_of(lane).feedback, UPPER)
        return -math.inf, level.stretch(push, lane.tails[UPPER].value) if has_rank else math.inf
    if not has_shape:
        return -math.inf, math.inf

    state, shared = state_of(leader), shared_of(core)
    if has_rank or pool.can_lend(core, lane, shared):
        share = pool.share(core, lane, shared) if has_rank else 1.0
        low, high = -math.inf, _residual_at(core, _threshold(core, lane, state, UPPER, share))
        if core.tails == 2:
            low = _residual_at(core, -_threshold(core, lane, state, LOWER, share))
            low, high = min(low, high), max(low, high)
    else:
        high = newcomers.reach(core, lane, shared, state)
        if high == math.inf:
            return -math.inf, math.inf
        low = -high if core.tails == 2 else -math.inf
    if state.last == state.before_last:  # cover a repeated value, which the centre only nears
        low, high = min(low, state.last), max(high, state.last)
    least, greatest = _possible(core, leader, zero)
    # One float inwards, because `ends.widen` will move each end one float outwards.
    if low <= least and least > -math.inf:
        low, high = math.nextafter(least, math.inf), max(high, least)
    if high >= greatest and greatest < math.inf:
        high = math.nextafter(greatest, -math.inf)
    return low, high


@inlined
def _forecast(core: Record, lane: Record, zero: float) -> bool:
    """Fill the memo, and `core.shape` if the lane knows enough. Return whether it does."""
    memo, can = memo_of(core), has_learnt(lane) and not core.classifies
    if not can:
        for index in range(1, MEMO_FLOATS):
            core.memo[index] = 0.0
    memo.anchor, memo.is_unanchored = clip(-zero, HUGE) if zero == zero else 0.0, zero != zero
    time = core.clock + core.ahead + lane.lead
    memo.time = clip(time, _LATEST) if core.clock > -math.inf else -math.inf
    if not can:
        return False
    state, shared = state_of(lane), shared_of(core)
    centre.predict(state, shared, memo, season.expected(lane, memo.time, state.bias))
    spread.predict(core, state, shared, memo)
    width, effects = context.width_of(core, core.given) if core.is_given else 0, context.NO_EFFECTS
    if context.applies(core, width):
        effects = context.effects(core, state, core.given, width)
    context.note(memo, effects)
    context.shape(core, state)
    return True


@inlined
def _possible(core: Record, lane: Record, zero: float) -> tuple[float, float]:
    """Return the least and greatest residual, taking no label to be negative until one is.

    A lane that has had few labels goes by those of all lanes.
    """
    state = state_of(lane)
    is_young = state.feedback.labels < 2 * level_of(core, lane).scores_needed
    is_unproven = state.unanchored > 0 and age_of(state) - state.unanchored < _PROOF
    if state.signed or zero != zero or is_unproven or (is_young and shared_of(core).signed):
        return -math.inf, math.inf
    return (-math.inf, zero) if core.side < 0 else (zero, math.inf)


@inlined
def _threshold(core: Record, lane: Record, state: Record, side: int, share: float) -> float:
    """Return a tail's threshold in spreads. `share` is the pool's weight beside the window's."""
    own, push = level_of(core, lane), level.push_of(core, state_of(lane).feedback, side)
    threshold = pool.threshold(core, shared_of(core), lane.level, side)
    if share < 1:
        ranked = clip(lane.tails[side].value * (1 - 2 * side), own.parameters[pool.LARGEST])
        threshold = ranked + (threshold - ranked) * share
    unranked = share if level.moves_rank(core, lane) else 1.0
    threshold += unranked * level.margin(push, threshold)
    threshold *= pool.caution(own, age_of(state))
    if state.repeats > _FEW_REPEATS:
        # Repeats are covered at no width, which would let the other rows miss far too often.
        # So move towards the quantile of an exponential tail, whose mean is the spread.
        excess = (state.repeats - _FEW_REPEATS) / (1 - _FEW_REPEATS)
        threshold = max(threshold, -excess * math.log(feedback.allowance(core, lane)))
    return level.stretch(push, threshold)


@inlined
def _residual_at(core: Record, score: float) -> float:
    return core.shape.centre + score * core.shape.spreads[UPPER if score > 0 else LOWER]
