"""Ranks in a window that is too large to be worth a Python float for each score."""

import bisect
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from sortedcontainers import SortedList

from ..formulas.calibrator import RankedScores
from ..support import checks

SCANS = 8
"""The counts that are made by reading the whole window, which together cost about one sort."""

_STALE = 64  # a sorted copy is replaced once one score in so many has changed
_AT_ONCE = 2**16  # scores, so that a scan needs little memory

Read = Callable[[int, int], np.ndarray]
"""Returns a copy of the window's scores from one place up to another, in order of arrival."""


class LargeWindow(RankedScores):
    """The first few counts are scans, in O(m) time and no memory.

    Later questions use a sorted copy and the changes since it was made. That takes about 9 bytes a
    score, O(log m) amortised for a label or a count, and O(log^2 m) for an order statistic.
    """

    def __init__(self, read: Read) -> None:
        self._read, self._scans = read, 0
        self._end = self._count = 0
        self._drop_copy()

    def _drop_copy(self) -> None:
        self._oldest = np.empty(0)  # the copy's scores that will leave first, in that order
        self._sorted: Any = ()
        self._added: SortedList[float] = SortedList()
        self._removed: SortedList[float] = SortedList()

    def follow(self, end: int, count: int) -> None:
        """Catch up with a window that now has `count` scores, up to label number `end`."""
        new, gone = end - self._end, len(self._removed)
        dropped = self._count + new - count
        self._end, self._count = end, count
        if max(len(self._added) + new, gone + dropped) * _STALE > len(self._sorted):
            self._drop_copy()
        elif new or dropped:
            self._added.update(self._read(count - new, count).tolist())
            self._removed.update(self._oldest[gone : gone + dropped].tolist())

    def _sort(self) -> None:
        if not len(self._sorted):
            scores = self._read(0, self._count)
            oldest = scores[: self._count // _STALE + 1].copy()
            scores.sort()
            self._sorted, self._oldest = scores.data, oldest

    def _pieces(self) -> Iterator[np.ndarray]:
        for start in range(0, self._count, _AT_ONCE):
            yield self._read(start, min(start + _AT_ONCE, self._count))

    def __len__(self) -> int:
        return self._count

    def count_below(self, score: float) -> int:
        score = checks.number(score, "score")
        if self._scans < SCANS and not len(self._sorted):
            self._scans += 1
            return sum(int(np.count_nonzero(piece < score)) for piece in self._pieces())
        self._sort()
        change = self._added.bisect_left(score) - self._removed.bisect_left(score)
        return bisect.bisect_left(self._sorted, score) + change

    def order_statistic(self, k: int) -> float:
        self._sort()
        copied, added, removed = self._sorted, self._added, self._removed

        def count_up_to(score: float) -> int:
            change = added.bisect_right(score) - removed.bisect_right(score)
            return bisect.bisect_right(copied, score) + change

        # It is the least score that has k up to it: one of the copy's, or an added one just below.
        start, stop = max(k - 1 - len(added), 0), min(k + len(removed), len(copied))
        place = bisect.bisect_left(copied, k, start, stop, key=count_up_to)
        above = copied[place] if place < len(copied) else math.inf
        first = added.bisect_left(copied[place - 1]) if place else 0
        last = added.bisect_left(above)
        place = bisect.bisect_left(added, k, first, max(first, last), key=count_up_to)
        return added[place] if place < last else above
