"""Bands for a panel whose lanes are all too young to have given the pool a score.

A score needs a centre and a spread, and so two earlier labels. But the size of a lane's second
residual over that of its first has no units either. A quantile of those ratios, over all lanes,
says how far the next residual may pass the size of the last ones.
"""

import math

from ....jit import step
from ....jit.pointers import Record
from ...memory import level_of
from .. import feedback
from .state import RATIO_BINS

_LEAST, _BINS_A_DOUBLING = 0.25, 4  # the first bin ends at `_LEAST`, and the last has no end


@step
def learn(shared: Record, first: float, second: float) -> None:
    """Count the ratio of a lane's first two residuals."""
    bin, end = 0, _LEAST * abs(first)
    while bin < RATIO_BINS - 1 and abs(second) > end:
        bin, end = bin + 1, end * 2 ** (1 / _BINS_A_DOUBLING)
    shared.ratios[bin] += 1


@step
def reach(core: Record, lane: Record, shared: Record, state: Record) -> float:
    """Return the largest size of residual to accept, which is infinite if the ratios are too few.

    `state` is that of the lane's leader.
    """
    count = 0.0
    for bin in range(RATIO_BINS):
        count += shared.ratios[bin]
    if shared.lanes < 2 or count < level_of(core, lane).scores_needed:
        return math.inf
    rank = (count + 1) * (1 - core.tails * feedback.allowance(core, lane))
    for bin in range(RATIO_BINS - 1):
        rank -= shared.ratios[bin]
        if rank <= 0:
            size = (abs(state.last) + abs(state.before_last)) / 2
            return size * _LEAST * 2 ** (bin / _BINS_A_DOUBLING)
    return math.inf
