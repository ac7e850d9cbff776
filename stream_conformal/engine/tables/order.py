"""The order in which a table's rows are taken."""

import concurrent.futures
from collections.abc import Collection

import numpy as np

from ...kernel.intake.clock import LEAST_REACH, SETTLED, STEPS_IN_REACH, WILD
from .log import Log, Rows

_MOST_STRAYS_IN_A_ROW = 2
_SLOW_TO_SORT = 500_000


def in_order(log: Log, bad: Collection[int]) -> Rows:
    """Return the good rows by time, with ties in the table's order.

    If forecasts have to be sorted, the nearest target goes first, so that steps are told apart.
    """
    rows: Rows = np.delete(np.arange(log.count), list(bad)) if bad else slice(None)
    if log.times is None:
        return rows
    times = log.times[rows]
    pace = log.state.store.core["pace"]
    if is_in_order(times, pace["moves"], pace["reach"]):
        return rows
    order = np.arange(log.count)[rows]
    if log.targets is not None:
        order = order[argsort(log.targets[order])]
    return order[argsort(log.times[order])]


def is_in_order(times: np.ndarray, moves: int, reach: float = LEAST_REACH) -> bool:
    """Say whether rows need no sorting, for a clock with this pace."""
    return not (times[1:] < times[:-1]).any() or _only_strays_are_misplaced(times, moves, reach)


def _only_strays_are_misplaced(times: np.ndarray, moves: int, reach: float) -> bool:
    """Say whether the rows are a stream with a few mistyped dates, which sorting would gather.

    Left in place, each is set aside when the next row goes back to the usual time.
    """
    lead = times - np.minimum.accumulate(times[::-1])[::-1]
    misplaced = np.flatnonzero(lead)
    runs = misplaced[_MOST_STRAYS_IN_A_ROW:] - misplaced[:-_MOST_STRAYS_IN_A_ROW]
    if (runs == _MOST_STRAYS_IN_A_ROW).any():
        return False
    steps = np.diff(times[lead == 0])
    moves += int(np.count_nonzero(steps[: misplaced[0]]))
    usual = steps[:-_MOST_STRAYS_IN_A_ROW].max(initial=0)  # the last rows may be strays too
    reach = max(reach, STEPS_IN_REACH * usual, 0 if moves >= SETTLED else WILD)
    return bool(lead[misplaced].min() > reach)


def argsort(times: np.ndarray) -> np.ndarray:
    if len(times) < _SLOW_TO_SORT:
        return np.argsort(times, kind="stable")
    # On another thread, so that this one can hear Ctrl-C.
    sorter = concurrent.futures.ThreadPoolExecutor(1)
    try:
        return sorter.submit(np.argsort, times, kind="stable").result()
    finally:
        sorter.shutdown(wait=False)
