"""A *ladder*: a window's sorted values, adjusted to agree with the intervals that were issued.

A method that steers gives ends which differ from the window's own quantiles. Other levels, p-values
and distributions are read from the ladder, so that they do not contradict those ends.
"""

import bisect
import itertools
import math
from collections.abc import Callable, Mapping

from .rank import exact_level, rank

Frame = tuple[float, float, float, float, float]
"""How a window's values map to residuals: the residual for a value of 0, the scale below and above
it, and the least and greatest residual that the method ever accepts."""

_SMOOTH_SIZE = 9999
_LOGISTIC_SCALE = 1 / math.log(4)  # for a mean size of 1


def ranks(size: int, alpha: float, tails: int) -> tuple[int, int]:
    """Return the ranks of the lower and the upper end. A lone tail has no use for the first."""
    numerator, denominator = exact_level(alpha)
    upper = rank(size, numerator, denominator * tails)
    return size + 1 - upper, upper


class Ladder:
    """`at(k)` never falls, from minus infinity at 0 to infinity at `size + 1`.

    `issued` has the lowest and highest residual at each alpha. A `folded` window holds absolute
    values. If the window is too short to have a rank for each end, a logistic curve replaces it.
    """

    def __init__(
        self,
        size: int,
        value_at: Callable[[int], float],
        frame: Frame,
        issued: Mapping[float, tuple[float, float]],
        tails: int,
        folded: bool,
    ) -> None:
        self.size, self._value_at, self._frame = size, value_at, frame
        knots = self._knots(issued, tails)
        finite = [k for k, end in knots if math.isfinite(end)]
        is_short = len({*finite}) < len(finite) or not all(1 <= k <= size for k in finite)
        if is_short:
            self.size, self._value_at = _SMOOTH_SIZE, _logistic_size if folded else _logistic
            knots = self._knots(issued, tails)
        self._first = max([k for k, end in knots if end == -math.inf], default=0) + 1
        self._last = min([k for k, end in knots if end == math.inf], default=self.size + 1) - 1
        kept = [(k, end) for k, end in knots if self._first <= k <= self._last]
        self._ranks = [0] * folded + [k for k, _ in kept]
        self._ends = [0.0] * folded + [*itertools.accumulate((end for _, end in kept), max)]
        self._bases = [0.0] * folded + [self._base(k) for k, _ in kept]
        self._slope = 1.0
        if is_short and kept and self._bases[-1] > self._bases[0]:
            self._slope = (self._ends[-1] - self._ends[0]) / (self._bases[-1] - self._bases[0])

    def _knots(
        self, issued: Mapping[float, tuple[float, float]], tails: int
    ) -> list[tuple[int, float]]:
        knots = set()
        for alpha, ends in issued.items():
            knots.update([*zip(ranks(self.size, alpha, tails), ends, strict=True)][2 - tails :])
        return sorted(knots)

    def _base(self, k: int) -> float:
        centre, below, above, least, most = self._frame
        value = self._value_at(k)
        return min(max(centre + value * (above if value > 0 else below), least), most)

    def at(self, k: int) -> float:
        if not self._first <= k <= self._last:
            return -math.inf if k < self._first else math.inf
        base, ends, bases = self._base(k), self._ends, self._bases
        after = bisect.bisect_left(self._ranks, k)
        if not ends:
            return base
        if after < len(ends) and self._ranks[after] == k:
            return ends[after]
        if 0 < after < len(ends):
            span, before = bases[after] - bases[after - 1], self._ranks[after - 1]
            if 0 < span < math.inf:
                share = (base - bases[after - 1]) / span
            else:
                share = (k - before) / (self._ranks[after] - before)
            return min(ends[after - 1] + share * (ends[after] - ends[after - 1]), ends[after])
        outer, (*_, least, most) = -(after > 0), self._frame
        beyond = (
            ends[outer] + (base - bases[outer]) * self._slope
            if base != bases[outer]
            else ends[outer]
        )
        return min(max(beyond, min(least, ends[0])), max(most, ends[-1]))

    def count_below(self, residual: float) -> int:
        """Return how many of the values are below a residual. It reads O(log size) of them."""
        return bisect.bisect_left(range(1, self.size + 1), residual, key=self.at)


def _logistic(k: int) -> float:
    return _LOGISTIC_SCALE * math.log(k / (_SMOOTH_SIZE + 1 - k))


def _logistic_size(k: int) -> float:
    return _LOGISTIC_SCALE * math.log((_SMOOTH_SIZE + 1 + k) / (_SMOOTH_SIZE + 1 - k))
