"""The conformal predictive distribution (Vovk et al., 2017)."""

import bisect
from collections.abc import Callable

from ..support import checks
from .rank import exact_level, rank


class Distribution:
    """The window's residuals laid around one prediction, each with mass 1 / (m + 1).

    The last share of mass lies beyond them all, which makes both tails safe on an exchangeable
    stream: the label is at most `quantile(p)` with probability at least p.

    >>> import stream_conformal as sc
    >>> engine = sc.Engine()
    >>> for y in range(-4, 5):
    ...     _ = engine.step(0.0, y)
    >>> law = engine.distribution(100.0)
    >>> law.quantile(0.5), law.cdf(102.0), law.sf(102.0)
    (100.0, 0.7, 0.3)
    """

    def __init__(self, size: int, label_at: Callable[[int], float]) -> None:
        """`label_at` gives the labels in order, from 1 to `size`, and then their upper limit."""
        self._size, self._label_at = size, label_at

    def _count_up_to(self, y: float) -> int:
        ranks = range(1, self._size + 1)
        return bisect.bisect_right(ranks, checks.number(y, "y"), key=self._label_at)

    def cdf(self, y: float) -> float:
        """Return the chance that the label is at most `y`. O(log m)."""
        return self._count_up_to(y) / (self._size + 1)

    def sf(self, y: float) -> float:
        """Return the chance that the label passes `y`, which is 1 - `cdf(y)`. O(log m)."""
        return (self._size + 1 - self._count_up_to(y)) / (self._size + 1)

    def quantile(self, p: float) -> float:
        """Return the least `y` whose `cdf` reaches `p`, or the greatest label possible. O(1)."""
        numerator, denominator = exact_level(p, "p")
        return self._label_at(max(1, rank(self._size, denominator - numerator, denominator)))
