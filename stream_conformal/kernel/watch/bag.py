"""The *bag*: a sample of past scores, whose quantiles divide the number line into *cells*.

The *urn* counts the scores in each cell, which gives the chance that the next falls there.

The bag is thinned uniformly at random. Any rule that looked at age or rank, such as dropping the
oldest, would make later ranks dependent and void the false-alarm bound.
"""

import math

from ...jit import inlined, locates, step
from ...jit.pointers import Pointer, Record, move, shifted
from .. import chance, sorting
from ..layout.watch import BETS, MAX_CELLS
from ..memory import address_in, floats, reserve, resize

WARM_UP = 128
CAPACITY = 4096
LONGEST_EPOCH = 1024
BETS_FLOATS = BETS.itemsize // 8


@locates(BETS)
def bets_of(watch: Record) -> int:
    return address_in(watch.bets, 0, BETS_FLOATS)


@inlined
def add(core: Record, lane: Record, score: float) -> None:
    """Store a score. Once enough are new, merge them into the bag and cut the cells again."""
    watch = lane.watch
    if watch.kept == CAPACITY and not core.forgets:
        return  # keep the bag fixed, so that a slow drift shows against it
    used = watch.kept + watch.fresh
    if used == watch.bag.size:
        resize(watch.bag, min(max(16, 2 * used), CAPACITY + LONGEST_EPOCH))
    floats(watch.bag)[used] = score
    watch.fresh += 1
    if watch.fresh >= min(LONGEST_EPOCH, max(WARM_UP, watch.kept >> 2)):
        _refresh(core, lane)


@step
def _refresh(core: Record, lane: Record) -> None:
    watch = lane.watch
    key = chance.derive(lane.salt, -lane.seen)
    bag, total = floats(watch.bag), watch.kept + watch.fresh
    merged = reserve(core.spare, total)
    sorting.sort(shifted(bag, watch.kept), watch.fresh, merged)
    sorting.merge(bag, watch.kept, shifted(bag, watch.kept), watch.fresh, merged)
    if total > CAPACITY:
        _thin(merged, total, bag, chance.derive(key, -2))
    else:
        move(bag, merged, total)
    watch.kept, watch.fresh = min(total, CAPACITY), 0
    reserve(watch.bets, BETS_FLOATS)
    _cut(core, watch, key)


@step
def _thin(scores: Pointer, total: int, kept: Pointer, key: int) -> None:
    dropped = draws = 0
    while dropped < total - CAPACITY:
        victim = int(chance.uniform(key, draws) * total)
        dropped += scores[victim] == scores[victim]
        scores[victim] = math.nan
        draws += 1
    count = 0
    for index in range(total):
        score = scores[index]
        kept[count] = score
        count += score == score


@step
def _cut(core: Record, watch: Record, key: int) -> None:
    """Place the cells' edges, and start each cell's count at the number of ranks that it spans."""
    bets, bag, size = bets_of(watch), floats(watch.bag), watch.kept
    edges = core.cells - 1
    last_rank, last_break = 0, 0.0
    for edge in range(edges):
        ideal = int(core.cuts[edge + 1] * (size + 1) + 0.5)
        rank = min(max(ideal, last_rank + 1), size + 1 - edges + edge)
        value = bag[rank - 1]
        bets.edges[edge], bets.urn[edge] = value, rank - last_rank
        # Tied scores are ordered by uniforms. The edge takes the order statistic that matches
        # its place among them: a Beta step up from the previous edge on the same value.
        first = sorting.count_below(bag, rank, value)
        end = sorting.count_below(bag, size, math.nextafter(value, math.inf))
        if value == math.inf:
            end = size
        if last_rank <= first:
            last_rank, last_break = first, 0.0
        if end - first == 1:
            last_break = chance.uniform(key, 2 * edge)
        else:
            under = chance.gamma(chance.derive(key, 2 * edge), rank - last_rank)
            over = chance.gamma(chance.derive(key, 2 * edge + 1), end + 1 - rank)
            last_break += (1 - last_break) * under / (under + over)
        bets.tie_breaks[edge], last_rank = last_break, rank
    bets.urn[edges] = size + 1 - last_rank
    for edge in range(edges, MAX_CELLS):
        bets.edges[edge] = math.inf
    watch.urn_total = size + 1
