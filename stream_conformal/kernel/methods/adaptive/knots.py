"""The knots of a curve over one number: its quantiles, which are taken again as it drifts."""

import numpy as np

from ....jit import inlined, step
from ....jit.pointers import Record
from ...layout.base import FLOAT, record
from ..numbers import HUGE, clip

KNOTS, _QUARTER = 16, 4
_SAMPLED, _LONGEST_STRIDE = 128, 40.0

GRID = record(
    count=FLOAT,  # of distinct knots, which is 0 until the first sample is full
    knots=(FLOAT, KNOTS),  # the last is repeated to fill the spare places
    earlier=(FLOAT, KNOTS),  # where each lay among the knots before
    sample=(FLOAT, _SAMPLED),  # in order
    taken=FLOAT,
    stride=FLOAT,  # the values to pass over for each that is taken
    passed=FLOAT,
)


@inlined
def position(grid: Record, value: float) -> float:
    """Return the number of the knot below a value, plus the share of the way to the next."""
    knots, index = grid.knots, 0
    for span in _QUARTER, 1:  # a four-way search, with no branches
        passed = 0
        for each in range(1, 4):
            passed += knots[np.uint64(index + each * span)] <= value
        index += passed * span
    if index == KNOTS - 1:
        return max(grid.count - 1, 0.0)
    if value <= knots[0]:
        return 0.0
    return index + (value - knots[index]) / (knots[index + 1] - knots[index])


@inlined
def note(grid: Record, value: float) -> bool:
    """Sample a value, and return whether the knots have moved."""
    grid.passed += 1
    # While there are unused knots, take every new extreme, or a rare flag might never be sampled.
    is_new = 0 < grid.count < KNOTS and not grid.knots[0] <= value <= grid.knots[KNOTS - 1]
    return (grid.passed > grid.stride or is_new) and _take(grid, clip(value, HUGE))


@step
def _take(grid: Record, value: float) -> bool:
    sample, index = grid.sample, int(grid.taken) % _SAMPLED
    grid.taken, grid.passed = index + 1, 0
    while index and sample[index - 1] > value:
        sample[index] = sample[index - 1]
        index -= 1
    sample[index] = value
    if grid.taken < _SAMPLED:
        return False
    grid.taken, grid.stride = 0, min(3 * grid.stride + 1, _LONGEST_STRIDE) if grid.count else 0.0
    _move(grid)
    return True


@inlined
def _move(grid: Record) -> None:
    """Put the knots at the sample's distinct quantiles. This overwrites the sample."""
    sample, count = grid.sample, 0
    least, most = sample[0], sample[_SAMPLED - 1]
    if 0 < grid.count < KNOTS:  # keep a rare value that this sample happens to lack
        least, most = min(least, grid.knots[0]), max(most, grid.knots[KNOTS - 1])
    sample[0], sample[_SAMPLED - 1] = least, most
    for each in range(KNOTS):
        knot = sample[each * (_SAMPLED - 1) // (KNOTS - 1)]
        if count == 0 or knot > sample[count - 1]:
            sample[count], grid.earlier[count] = knot, position(grid, knot)
            count += 1
    for each in range(KNOTS):
        grid.knots[each] = sample[min(each, count - 1)]
    grid.count = count
