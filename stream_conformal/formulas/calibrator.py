"""A window of scores, held in a SortedList."""

import abc
import collections
import math
from collections.abc import Iterable, Iterator

import numpy as np
from sortedcontainers import SortedList

from ..support import checks
from ..text import clock
from .rank import exact_level, rank
from .windows import Window, as_window

_LEAST_TO_DEFER = 64


class RankedScores(abc.ABC):
    """The conformal answers that follow from knowing the ranks of a window's scores."""

    _asked = 0.5, 0, 1  # the last level and size, and their rank

    @abc.abstractmethod
    def __len__(self) -> int: ...

    @abc.abstractmethod
    def count_below(self, score: float) -> int:
        """Return the number of scores that are smaller."""

    @abc.abstractmethod
    def order_statistic(self, k: int) -> float:
        """Return the k-th smallest score, counting from 1."""

    def threshold(self, alpha: float) -> float:
        """Return the conformal threshold, infinite when there are too few scores. O(log m)."""
        size = len(self)
        asked_alpha, asked_size, k = self._asked
        if alpha is not asked_alpha or size != asked_size:
            k = rank(size, *exact_level(alpha))
            self._asked = alpha, size, k
        return self.order_statistic(k) if k <= size else math.inf

    def p_value(self, score: float) -> float:
        """Return (1 + the number of scores at least this large) / (m + 1). O(log m)."""
        return (len(self) - self.count_below(score) + 1) / (len(self) + 1)


class Calibrator(RankedScores):
    """Exact conformal thresholds and p-values for scores of any kind.

    If the window's scores and a new one are exchangeable, the new one is at most
    `threshold(alpha)` with probability at least 1 - alpha.

    Scores far below every rank that is being asked for are only counted, and join the SortedList
    when a question reaches down to them. That happens at most once in m additions, so every answer
    is exact and each cost below is amortised.

    >>> calibrator = Calibrator(window=1000)
    >>> calibrator.extend([0.05, 0.12, 0.19, 0.27, 0.31, 0.45, 0.53, 0.62, 0.74, 0.88])
    >>> calibrator.threshold(0.2), calibrator.threshold(0.05)
    (0.74, inf)
    """

    def __init__(self, window: int | Window = 1000) -> None:
        self.window = as_window(window)
        self._span = self.window.ticks
        self._sorted: SortedList[float] = SortedList()
        self._arrivals: collections.deque[float] = collections.deque()
        self._times: collections.deque[float] = collections.deque()
        self._now = clock.NEVER
        self._floor, self._deferred = -math.inf, 0  # scores below the floor are not in the list
        self._lowest_asked, self._until_review = math.inf, _LEAST_TO_DEFER

    def add(self, score: float, *, time: clock.Time | None = None) -> None:
        """Add a score. A timed window needs `time`, and never goes back in it. O(log m)."""
        if type(score) is not float or score != score:
            score = checks.number(score, "score")
        if self._span < math.inf:
            self._stamp(time, 1)
        elif len(self._arrivals) == self.window.size:
            if self.window.freezes:
                return
            self._remove(self._arrivals.popleft())
        self._arrivals.append(score)
        if score >= self._floor:
            self._sorted.add(score)
        else:
            self._deferred += 1
        self._until_review -= 1
        if self._until_review <= 0:
            self._raise_floor()

    def _remove(self, score: float) -> None:
        if score >= self._floor:
            self._sorted.remove(score)
        else:
            self._deferred -= 1

    def _raise_floor(self) -> None:
        spare = self._lowest_asked - self._deferred - len(self) // 16 - 8
        if 0 < spare < len(self._sorted):
            self._floor = self._sorted[int(spare)]
            below = self._sorted.bisect_left(self._floor)
            del self._sorted[:below]
            self._deferred += below
        self._lowest_asked, self._until_review = math.inf, max(len(self), _LEAST_TO_DEFER)

    def _drop_floor(self) -> None:
        if self._deferred:
            scores = np.fromiter(self._arrivals, float, len(self))
            self._sorted.update(np.sort(scores[scores < self._floor]).tolist())
        self._floor, self._deferred = -math.inf, 0

    def extend(self, scores: Iterable[float], *, time: clock.Time | None = None) -> None:
        """Add scores in order, or none of them if one is bad. O(log m) each."""
        checked = checks.numbers_of(scores, "score")
        size = self.window.size
        if self._span < math.inf:
            self._stamp(time, len(checked))
        elif self.window.freezes:
            checked = checked[: size - len(self)]
        else:
            checked = checked[-size:]
            self.drop_oldest(len(self) + len(checked) - size)
        listed = checked[checked >= self._floor]
        self._arrivals.extend(checked.tolist())
        self._sorted.update(listed.tolist())
        self._deferred += len(checked) - len(listed)
        self._until_review -= len(checked)

    def _stamp(self, time: clock.Time | None, count: int) -> None:
        self._now = max(self._now, clock.ticks(time))
        while self._times and self._times[0] <= self._now - self._span:
            self.drop_oldest(1)
        self._times.extend([self._now] * count)

    def drop_oldest(self, count: int) -> None:
        """Remove up to `count` of the oldest scores. O(log m) each."""
        if count >= len(self):
            for held in (self._sorted, self._arrivals, self._times):
                held.clear()
            self._floor, self._deferred = -math.inf, 0
            return
        for _ in range(count):
            self._remove(self._arrivals.popleft())
            if self._times:
                self._times.popleft()

    def order_statistic(self, k: int) -> float:
        """Return the k-th smallest score, counting from 1. O(log m)."""
        if not 1 <= (k if type(k) is int else checks.whole(k, "k")) <= len(self._arrivals):
            raise ValueError(f"k must be from 1 to {len(self)}, the number of scores, got {k!r}")
        if k <= self._deferred:
            self._drop_floor()
        if k < self._lowest_asked:
            self._lowest_asked = k
        return self._sorted[k - 1 - self._deferred]

    def count_below(self, score: float) -> int:
        """Return the number of scores that are smaller. O(log m)."""
        score = checks.number(score, "score")
        if score < self._floor:
            self._drop_floor()
        below = self._deferred + self._sorted.bisect_left(score)
        self._lowest_asked = min(self._lowest_asked, below)
        return below

    def __len__(self) -> int:
        return len(self._arrivals)

    def __iter__(self) -> Iterator[float]:
        """Yield the scores from smallest to largest."""
        self._drop_floor()
        return iter(self._sorted)

    def __repr__(self) -> str:
        return f"<Calibrator of {len(self):,} scores, window={self.window}>"

    def _check(self) -> None:
        """Assert the invariants."""
        assert list(self._sorted) == sorted(self._arrivals)[self._deferred :]
        assert self._deferred == sum(score < self._floor for score in self._arrivals)
        assert len(self) <= self.window.size
        assert len(self._times) == (len(self) if self._span < math.inf else 0)
        assert all(self._now - self._span < time <= self._now for time in self._times)
