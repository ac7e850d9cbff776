"""Fetching a lane's memory some rows before it is needed. Many lanes outgrow the cache."""

from ..jit import step
from ..jit.pointers import Record, prefetch
from .layout.lane import LANE
from .layout.watch import BETS
from .layout.window import TAIL
from .memory import lane_address, lane_at

LANES_IN_CACHE = 200

_LINE = 64  # bytes
_LANE_BYTES = LANE.itemsize - TAIL.itemsize  # most scores have no use for the second tail
_BETS_BYTES = BETS.itemsize


@step
def expect_lanes(core: Record, sooner: int, later: int) -> None:
    """Fetch the later lane's record. The sooner one's has come, so fetch what it points to."""
    for offset in range(0, _LANE_BYTES, _LINE):
        prefetch(lane_address(core, later) + offset)
    lane = lane_at(core, sooner)
    ring, tail, watch = lane.ring, lane.tails[0], lane.watch
    prefetch(ring.values.address + 8 * (ring.head if ring.count == core.size else ring.count))
    prefetch(tail.directory.address)
    prefetch(tail.pool.address + 8 * (tail.rank - tail.below - tail.at_floor))
    if core.watching:
        prefetch(watch.bag.address + 8 * (watch.kept + watch.fresh))
        for offset in range(0, _BETS_BYTES if watch.kept else 0, _LINE):
            prefetch(watch.bets.address + offset)
