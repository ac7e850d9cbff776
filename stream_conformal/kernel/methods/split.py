"""Split conformal: the k-th smallest score of the window."""

import math

from ...jit import inlined
from ...jit.pointers import Record
from ...rank import rank


@inlined
def aim(core: Record, lane: Record) -> None:
    size = lane.ring.count
    lane.tails[0].rank = rank(size, core.numerator, core.denominator)
    if core.tails == 2:
        lane.tails[1].rank = size + 1 - lane.tails[0].rank


@inlined
def limits(core: Record, lane: Record) -> tuple[float, float]:
    high = lane.tails[0].value
    if core.tails == 2:
        return lane.tails[1].value, high
    return (-high if core.folded else -math.inf), high
