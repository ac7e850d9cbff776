"""What the steering methods share: the count of surplus misses, and how late labels are."""

import math

from ...jit import inlined
from ...jit.pointers import Record
from ..layout.base import FLOAT, record
from ..memory import level_of

UPPER, LOWER = 0, 1

FEEDBACK = record(
    labels=FLOAT,
    lag=FLOAT,  # the mean number of labels learnt between a prediction and its own
    debts=(FLOAT, 2),  # each tail's misses, less its allowance
)

MEMO = record(seen=FLOAT)
"""The least that a steering method keeps with a prediction."""

_DEEP_DEBT = 8.0


@inlined
def allowance(core: Record, lane: Record) -> float:
    """Return the share of labels that each tail may miss."""
    level = level_of(core, lane)
    return level.numerator / level.denominator


@inlined
def delay(core: Record, lane: Record) -> float:
    """Return how many labels the lane has learnt since the prediction whose memo is in place."""
    return lane.seen - core.memo[level_of(core, lane).memo_at]


@inlined
def missed(core: Record, miss: int, side: int) -> bool:
    """Return whether a miss counts against this tail. A lone tail answers for both ends."""
    return miss != 0 if core.tails == 1 else miss == 1 - 2 * side


@inlined
def note_delay(feedback: Record, delay: float) -> None:
    """Count a label that came `delay` labels after its prediction."""
    feedback.labels += 1
    lag = feedback.lag
    # Hold the lag up while the debt is deep: `pressure` divides by it, and would otherwise jump.
    if delay > lag or max(feedback.debts[UPPER], feedback.debts[LOWER]) < _DEEP_DEBT * (1 + lag):
        lag += (delay - lag) / min(feedback.labels, 100 + lag)
        feedback.lag = lag if lag > 1e-9 else 0.0


@inlined
def note_miss(core: Record, lane: Record, feedback: Record, miss: int, most_credit: float) -> None:
    """Update each tail's debt. Credit is capped at `most_credit`, which can only add coverage."""
    for side in range(core.tails):
        debt = feedback.debts[side] + missed(core, miss, side) - allowance(core, lane)
        feedback.debts[side] = max(debt, -most_credit * (1 + feedback.lag))


@inlined
def pressure(feedback: Record, side: int) -> float:
    """Return a tail's debt, scaled down by how late labels are, so that they cannot overcorrect."""
    return feedback.debts[side] * (1 / (1 + feedback.lag))


@inlined
def aim_at(core: Record, lane: Record, side: int, level: float, least_outside: int) -> None:
    """Ask a tail for its conformal rank at `level`. With `least_outside` 1 it stays finite."""
    size = lane.ring.count
    outside = max(int((size + 1) * level + 1e-9), least_outside)
    outside = min(outside, size, (size + 1) // core.tails)  # never empty, and never crossed
    lane.tails[side].rank = size + 1 - outside if side == UPPER else outside


def rest(core: Record, lane: Record) -> None:
    """The `aim` hook of a method that finds its own threshold, and so needs no rank."""
    lane.tails[UPPER].rank = lane.tails[LOWER].rank = 0


@inlined
def score_of(core: Record, side: int, residual: float) -> float:
    """Return the score that a tail bounds from above."""
    if core.folded:
        return abs(residual)
    return residual if side == UPPER else -residual


@inlined
def as_limits(core: Record, upper: float, lower: float) -> tuple[float, float]:
    """Turn each tail's threshold on its own score into the residuals to accept."""
    if core.tails == 2:
        return -lower, upper
    return (-upper if core.folded else -math.inf), upper
