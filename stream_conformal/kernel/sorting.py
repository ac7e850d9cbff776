"""Sorting and searching without unpredictable branches, which make numba's own slow."""

from ..jit import inlined, step
from ..jit.pointers import Pointer, move, shifted

_RUN = 16  # numbers that are sorted in place before merging starts
_RUN_CHECKED = 64  # numbers among which it pays to look for order


@inlined
def count_below(ordered: Pointer, count: int, value: float) -> int:
    """Return how many of `count` sorted numbers are less than `value`. O(log count)."""
    if count == 0:
        return 0
    start = 0
    while count > 1:
        half = count >> 1
        start += half & -int(ordered[start + half - 1] < value)
        count -= half
    return start + (ordered[start] < value)


@step
def merge(left: Pointer, n_left: int, right: Pointer, n_right: int, target: Pointer) -> None:
    """Merge two sorted runs into `target`, which overlaps neither."""
    i = j = 0
    # Filling both ends at once gives the processor two independent chains of work.
    while True:
        paired = min(n_left - i, n_right - j) >> 1
        if paired == 0:
            break
        for _ in range(paired):
            a, b = left[i], right[j]
            target[i + j] = min(a, b)
            took_left = int(a <= b)
            i += took_left
            j += 1 - took_left
            a, b = left[n_left - 1], right[n_right - 1]
            target[n_left + n_right - 1] = max(a, b)
            took_left = int(a > b)
            n_left -= took_left
            n_right -= 1 - took_left
    while i < n_left and j < n_right:
        a, b = left[i], right[j]
        target[i + j] = min(a, b)
        took_left = int(a <= b)
        i += took_left
        j += 1 - took_left
    for rest in range(i, n_left):
        target[rest + j] = left[rest]
    for rest in range(j, n_right):
        target[n_left + rest] = right[rest]


@step
def put_monotone_in_order(values: Pointer, count: int) -> bool:
    """Reverse numbers that end lower than they start, and say whether they are then sorted."""
    if count and values[0] > values[count - 1]:
        for index in range(count >> 1):
            values[index], values[count - 1 - index] = values[count - 1 - index], values[index]
    for start in range(1, count, _RUN_CHECKED):
        falls = 0
        for index in range(start, min(start + _RUN_CHECKED, count)):
            falls += values[index] < values[index - 1]
        if falls:
            return False
    return True


@step
def _merge_overlap(runs: Pointer, middle: int, end: int, target: Pointer) -> None:
    """Merge two adjacent sorted runs. Under a trend few of their numbers overlap."""
    start, stop = 0, end
    if middle < end and middle > _RUN_CHECKED:
        start = count_below(runs, middle, runs[middle])
        stop = middle + count_below(shifted(runs, middle), end - middle, runs[middle - 1])
        move(target, runs, start)
        move(shifted(target, stop), shifted(runs, stop), end - stop)
    left, right = shifted(runs, start), shifted(runs, middle)
    merge(left, middle - start, right, stop - middle, shifted(target, start))


@step
def sort(values: Pointer, count: int, spare: Pointer) -> None:
    """Sort in place, with `count` floats of working room in `spare`. O(count log count)."""
    for start in range(0, count, _RUN):
        # Each value sinks through the whole run by min and max, so nothing is mispredicted.
        for end in range(start + 1, min(start + _RUN, count)):
            value = values[end]
            for index in range(start, end):
                held = values[index]
                values[index] = min(held, value)
                value = max(held, value)
            values[end] = value
    source, target, run, swapped = values, spare, _RUN, False
    while run < count:
        for start in range(0, count, 2 * run):
            middle, end = min(run, count - start), min(2 * run, count - start)
            _merge_overlap(shifted(source, start), middle, end, shifted(target, start))
        source, target, run, swapped = target, source, 2 * run, not swapped
    if swapped:
        move(values, spare, count)


@step
def select(values: Pointer, count: int, index: int, spare: Pointer) -> float:
    """Return the value that sorting would put at `index`, leaving `values` alone. O(count)."""
    turn = 1
    while True:
        turn = (turn * 48271) % 2147483647  # scattered pivots, so that no order is slow
        pivot = values[turn % count]
        less = no_more = 0
        for position in range(count):
            less += values[position] < pivot
            no_more += values[position] <= pivot
        if less <= index < no_more:
            return pivot
        sign = 1.0
        if index >= no_more:
            sign, index = -1.0, index - no_more
        kept = 0
        for position in range(count):
            value = values[position]
            spare[kept] = value
            kept += sign * value < sign * pivot
        values, count = spare, kept
