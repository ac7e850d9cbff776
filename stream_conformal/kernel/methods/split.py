"""Split conformal: the k-th smallest score of the window."""

import math

from ...jit import inlined
from ...jit.pointers import Record
from ..window import ring


@inlined
def aim(core: Record, lane: Record) -> None:
    ring.update_sizing(core, lane)
    lane.tails[0].rank = lane.sizing.rank
    lane.tails[1].rank = lane.sizing.places - lane.sizing.rank


@inlined
def limits(core: Record, lane: Record) -> tuple[float, float]:
    high = lane.tails[0].value
    if core.tails == 2:
        return lane.tails[1].value, high
    return (-high if core.folded else -math.inf), high
