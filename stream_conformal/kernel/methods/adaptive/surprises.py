"""A *surprise*: the error in one effect of context, as estimated from one label."""

from ....jit import inlined
from ....jit.pointers import Record
from ..feedback import LOWER, UPPER
from ..numbers import clip, towards
from . import pool
from .gates import Effects

MEMORY = 500.0  # labels, for the means that are subtracted so that no term learns a constant
_LARGEST_SHIFT, _LARGEST_SIZE = 1.5, 5.0  # spreads
_RAMP, _AT_THRESHOLD = 1.5, 0.3  # a miss rises from 0 to 1 over this many mean excesses
_TAIL_GAIN, _LARGEST_MISS = 2.0, 10.0


@inlined
def of_score(core: Record, shared: Record, score: float) -> Effects:
    model, means = shared.model, shared.model.means
    model.labels += 1
    rate = 1 / min(model.labels, MEMORY)
    shift, size = clip(score, _LARGEST_SHIFT), min(abs(score), _LARGEST_SIZE)
    means[0], means[1] = towards(means[0], shift, rate), towards(means[1], size, rate)
    above = _of_tail(core, shared, UPPER, score, rate)
    below = _of_tail(core, shared, LOWER, -score, rate) if core.tails == 2 else 0.0
    return shift - means[0], (size - means[1]) / max(means[1], 0.5), above, below


@inlined
def _of_tail(core: Record, shared: Record, side: int, score: float, rate: float) -> float:
    """Return the surplus of misses, over the rate at which a wider spread would lessen them."""
    model, threshold = shared.model, min(max(pool.threshold(core, shared, 0, side), 0.5), 3.0)
    excess = max(model.excesses[side], 0.1) if model.excesses[side] else 0.5
    if score > threshold:
        beyond = min(score - threshold, 3 * excess)
        model.excesses[side] = towards(excess, beyond, min(20 * rate, 0.2))
    # The ramp must not reach the centre, where a wider spread would not lessen it.
    excess = min(excess, threshold)
    miss = min(max((score - threshold) / (_RAMP * excess) + _AT_THRESHOLD, 0.0), 1.0)
    model.means[2 + side] = mean = towards(model.means[2 + side], miss, rate)
    return (miss - mean) * min(_TAIL_GAIN * excess / (max(mean, 0.01) * threshold), _LARGEST_MISS)
