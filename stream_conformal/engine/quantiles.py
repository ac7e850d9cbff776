"""Other levels, p-values and distributions for one prediction, in agreement with its interval."""

import math
from collections.abc import Callable, Hashable

import numpy as np

from ..formulas.distribution import Distribution
from ..formulas.ladder import Ladder, ranks
from ..formulas.rank import exact_level
from ..jit import compiled
from ..kernel import single
from ..kernel.ends import widen, within
from .state import State

Ends = tuple[float, float]


class Quantiles:
    """A group's window, in residuals. Use it only until the engine next changes."""

    def __init__(self, state: State, group: Hashable, zero: float) -> None:
        self._state, self._zero, settings = state, zero, state.settings
        self._lane, low, high, self.state = state.limits(group, zero)
        self._issued = {settings.alpha: (low, high)}
        if settings.alphas:
            further = state.further_ends.tolist()
            for alpha, place in settings.level_places.items():
                self._issued[alpha] = further[place], further[place + 1]
        self._tails, self._is_folded = settings.tails, settings.is_folded
        self._sign = -1 if settings.side == "lower" else 1
        self._is_exact = settings.method.steps is None

    def _ladder(self, size: int, value_at: Callable[[int], float]) -> Ladder:
        frame = compiled(single.frame)(self._state.store.address, self._lane, self._zero)
        issued = {} if self._is_exact else self._issued
        if self._sign < 0:
            issued = {alpha: (-high, -low) for alpha, (low, high) in issued.items()}
        return Ladder(size, value_at, frame, issued, self._tails, self._is_folded and bool(issued))

    def _live_ladder(self) -> Ladder:
        window = self._state.windows.calibrator(self._lane, not self._is_folded)
        return self._ladder(len(window), window.order_statistic)

    def accepted(self, alphas: list[float]) -> list[Ends]:
        """Return the lowest and highest residual at each level."""
        ladder, found = self._live_ladder(), []
        for numerator, denominator in map(exact_level, alphas):
            alpha = numerator / denominator
            low, high = map(ladder.at, ranks(ladder.size, alpha, self._tails))
            if self._tails == 1:
                low = -high if self._is_folded else -math.inf
            low, high = (low, high) if self._sign > 0 else (-high, -low)
            if self._is_exact:  # other methods' ladders pass through ends that are already widened
                low, high = widen(low, high)
            for other, (other_low, other_high) in self._issued.items():  # to nest with each
                if alpha <= other:
                    low, high = min(low, other_low), max(high, other_high)
                if alpha >= other:
                    low, high = (within(end, other_low, other_high) for end in (low, high))
            found.append((low, high))
        return found

    def p_value(self, least: float, most: float) -> float:
        """Return the p-value of a label that stands for every residual from `least` to `most`."""
        if self._sign < 0:
            least, most = -most, -least
        if self._is_folded:
            least = abs(within(0.0, least, most))
        count_below: Callable[[float], int]
        if self._is_exact:
            window = self._state.windows.calibrator(self._lane, not self._is_folded)
            size, count_below = len(window), window.count_below
        else:
            ladder = self._live_ladder()
            size, count_below = ladder.size, ladder.count_below
        as_extreme = size - count_below(least)
        if self._tails == 2 and most < math.inf:
            as_extreme = min(as_extreme, count_below(math.nextafter(most, math.inf)))
        return min(1.0, self._tails * ((as_extreme + 1) / (size + 1)))

    def distribution(self, label_of: Callable[[float], float]) -> Distribution:
        values, sign = self._state.windows.sorted(self._lane), self._sign
        mirrors = self._is_folded and not self._is_exact  # such a method knows only sizes
        if mirrors:
            values = np.sort(np.abs(values))
        ladder = self._ladder(len(values), lambda k: values.item(k - 1))
        size, middle = ladder.size, ladder.size + 1

        def mirrored(k: int) -> float:
            return 0.0 if k == middle else math.copysign(ladder.at(abs(k - middle)), k - middle)

        if mirrors:
            return Distribution(2 * size + 1, lambda k: label_of(mirrored(k)))
        return Distribution(
            size, lambda k: label_of(sign * ladder.at(k if sign > 0 else middle - k))
        )
