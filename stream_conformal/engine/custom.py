"""Wraps a user's own score, so that undefined values and rounding cannot cost coverage."""

import math

from ..formulas.scores import Inputs, Score

_DOUBLINGS = 20


class Guarded:
    def __init__(self, score: Score) -> None:
        self._score = score

    def residual(self, y: float, y_pred: float, inputs: Inputs) -> float:
        """Return the residual, or NaN where the formula is not defined."""
        try:
            return float(self._score.residual(y, y_pred, inputs))
        except ValueError, ArithmeticError:
            return math.nan

    def bounds(self, low: float, high: float, y_pred: float, inputs: Inputs) -> tuple[float, float]:
        """Return the ends, moved past any label that only rounding would have left out."""
        ends = []
        for end, outwards in zip(
            self._score.bounds(low, high, y_pred, inputs), (-1, 1), strict=True
        ):
            if end != end:
                raise ValueError(f"the {self._score.name} score gave an end of NaN")
            step = outwards * math.ulp(max(abs(end), abs(y_pred)))
            for _ in range(_DOUBLINGS if math.isfinite(end) else 0):
                if not low <= self.residual(end + step, y_pred, inputs) <= high:
                    break
                step *= 2
            ends.append(float(end + step if math.isfinite(end) else end))
        return ends[0], ends[1]
