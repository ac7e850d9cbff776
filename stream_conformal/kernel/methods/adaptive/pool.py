"""The thresholds of all lanes together, over many more labels than one window holds.

A new lane has only these, and leans on them less as its window fills.
"""

import math
from statistics import NormalDist

from ....jit import inlined
from ....jit.pointers import Record
from ...memory import level_at, level_of
from ..numbers import clip
from .state import state_of

LARGEST, _NORMAL, _STUDENT = range(3)
"""Places in `level.parameters`."""

_BORROWED = 600.0  # the pool weighs as much as this many of a lane's own labels
_OWN_SHARE = 0.75  # the pool's greatest weight when there is only one lane
_SHORT_WINDOW = 200.0
_MEMORY, _MEMORY_A_LANE = 2000.0, 5.0  # labels
_CAUTION = 0.85  # the share of Student's correction used, as the spread mixes several estimates


def parameters(allowance: float) -> tuple[float, float, float]:
    """Return three figures for a tail that may miss `allowance`.

    They are the most spreads that its threshold may count, so that no spike sets it; the threshold
    of normal errors; and the first term by which Student's quantile exceeds the normal one.
    """
    quantile = -NormalDist().inv_cdf(allowance)
    return max(4.5, allowance**-0.5), quantile * math.sqrt(math.pi / 2), (quantile**2 + 1) / 4


@inlined
def caution(level: Record, age: float) -> float:
    """Return the factor by which to widen a spread that rests on only `age` labels."""
    term = _CAUTION * level.parameters[_STUDENT] / max(age - 1, 0.5)
    return 1 + term * (1 + term)


@inlined
def trust(lane: Record, shared: Record) -> float:
    """Return the share of all labels that other lanes have had: 0 for the only lane."""
    own = state_of(lane).feedback.labels
    return max(0.0, 1 - (own + 1) / (shared.labels + 1)) if shared.lanes > 1 else 0.0


@inlined
def can_lend(core: Record, lane: Record, shared: Record) -> bool:
    """Say whether the other lanes have had as many scores as a window needs for a bound."""
    others = min(shared.scores, shared.labels - state_of(lane).feedback.labels)
    return shared.lanes > 1 and others >= level_of(core, lane).scores_needed


@inlined
def share(core: Record, lane: Record, shared: Record) -> float:
    """Return the weight of the pool's threshold beside that of a window that has one.

    A window that is short, or has been cut, is meant to forget, so the long past counts for less.
    """
    others, count, labels = trust(lane, shared), lane.ring.count, state_of(lane).feedback.labels
    weight = _OWN_SHARE * (1 - others) * count / (count + _SHORT_WINDOW)
    if others:
        borrowed = others * min(_BORROWED, shared.scores)
        weight = max(weight, borrowed / (borrowed + labels))
    return weight if count >= min(labels, core.size) else weight * count / min(labels, core.size)


@inlined
def threshold(core: Record, shared: Record, number: int, side: int) -> float:
    """Return the pool's threshold for one level and tail, in spreads."""
    return level_at(core, number).parameters[_NORMAL] + shared.offsets[number, side]


@inlined
def learn(core: Record, shared: Record, score: float, age: float) -> None:
    """Move each level's thresholds towards its quantiles, by Robbins and Monro's rule."""
    memory = min(shared.scores, max(_MEMORY, _MEMORY_A_LANE * shared.lanes))
    for number in range(1 + core.further):
        level = level_at(core, number)
        allowance, scale = level.numerator / level.denominator, caution(level, age)
        rate = 1 / (allowance * memory + 4)
        for side in range(core.tails):
            end = threshold(core, shared, number, side)
            missed = (-score if side else score) > end * scale
            end += (missed - allowance) * rate * max(abs(end) / 2, 1.0)
            end = clip(end, level.parameters[LARGEST])
            shared.offsets[number, side] = end - level.parameters[_NORMAL]
    shared.scores += 1


@inlined
def largest_score(core: Record) -> float:
    """Return the most that a score may count in the windows, whose values all levels share."""
    largest = 0.0
    for number in range(1 + core.further):
        largest = max(largest, level_at(core, number).parameters[LARGEST])
    return largest
