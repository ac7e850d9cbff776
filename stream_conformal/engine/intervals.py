"""What Python works out for intervals: checks, other levels, and all of a custom score."""

import math
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from ..formulas.calibrator import Calibrator
from ..formulas.distribution import Distribution
from ..formulas.rank import exact_level
from ..formulas.scores import Inputs, Score
from ..jit import compiled
from ..kernel import single
from ..kernel.ends import widen
from ..kernel.scoring import FORMULAS
from ..results.records import Interval
from ..support import checks
from .custom import Guarded
from .state import State
from .tickets import IntervalTicket, Outcome

Prediction = tuple[float, Inputs]


def unscored() -> Interval:
    """Return the answer for a prediction that has no score, as 0 has none under `relative`."""
    return Interval(-math.inf, math.inf, "warming_up")


class Intervals:
    def __init__(self, state: State, score: Score) -> None:
        self._state, self.score = state, score
        self.compiles = type(score) in FORMULAS
        self._formula = score if self.compiles else Guarded(score)
        self._tails = state.settings.method.tails(score)

    def check(self, y_pred: Any, given: Mapping[str, Any]) -> Prediction:
        return self.score.check(y_pred, given)

    def check_label(self, y: Any, prediction: Prediction | None = None) -> float | None:
        """Return the label as a float, or None if it is missing."""
        if type(y) is not float or y - y != 0.0:
            if (not isinstance(y, float) or y != y) and checks.is_missing(y):
                return None
            y = checks.finite(y, "y")
        # A score of the user's own may not be defined at every label, such as 0.
        is_custom = prediction and not self.compiles and prediction[0] == prediction[0]
        if is_custom and prediction and math.isnan(self._formula.residual(y, *prediction)):
            raise ValueError(f"the {self.score.name} score is not defined for y={y!r}")
        return y

    def suspects(self, parts: Mapping[str, np.ndarray]) -> np.ndarray:
        """Flag the rows of some columns that `check`, or a custom score, may refuse."""
        first, *others = parts.values()
        flagged = ~np.isfinite(first) if self.compiles else np.ones(len(first), bool)
        for values in others:
            flagged |= ~np.isfinite(values)
        for name in self.score.positive:
            flagged |= parts[name] <= 0
        return flagged

    def as_numbers(self, prediction: Prediction, compared: bool = True) -> tuple[float, float]:
        """Return a prediction as the kernel takes it. Under a custom score it is only compared."""
        y_pred, inputs = prediction
        if not self.compiles:
            return y_pred, float(hash(inputs) >> 12) if compared else 0.0
        if not self.score.reads_y_pred:
            return inputs[0], inputs[1]
        return y_pred, inputs[0] if inputs else 0.0

    def from_numbers(self, first: float, second: float) -> Prediction:
        if not self.score.reads_y_pred:
            return 0.0, (first, second)
        return first, (second,) if self.score.inputs else ()

    @staticmethod
    def label_as_number(y: float) -> float:
        return y

    def _zero(self, prediction: Prediction) -> float:
        is_linear = self.compiles and self.score.directed
        return self.score.residual(0.0, *prediction) if is_linear else math.nan

    def issue(self, prediction: Prediction, group: Hashable) -> IntervalTicket:
        _, low, high, state = self._state.limits(group, self._zero(prediction))
        answer = unscored()
        if prediction[0] == prediction[0]:
            answer = Interval(*self._formula.bounds(low, high, *prediction), state)
        return IntervalTicket(group, *prediction, answer, self._state.memo.tobytes())

    def judge(self, ticket: IntervalTicket, y: float) -> Outcome:
        self.check_label(y, (ticket.y_pred, ticket.inputs))
        residual, answer = self._formula.residual(y, ticket.y_pred, ticket.inputs), ticket.answer
        lane = self._state.groups.numbers[ticket.group]
        return lane, residual, y, answer.lower, answer.upper, ticket.memo

    def _frame(self, prediction: Prediction, group: Hashable) -> tuple[int, str, Any]:
        """Return the group's lane and state, and how its method places values around a residual."""
        zero = self._zero(prediction)
        lane, _, _, state = self._state.limits(group, zero)
        return lane, state, compiled(single.frame)(self._state.store.address, lane, zero)[:3]

    def _calibrators(self, lane: int) -> tuple[Calibrator, Calibrator | None]:
        """Return the windows that bound a value from above and, negated, from below."""
        windows = self._state.windows
        if self._tails == 2:
            return windows.calibrator(lane, 1), windows.calibrator(lane, -1)
        if not self.score.directed:
            return windows.calibrator(lane, 1), None
        sizes = windows.calibrator(lane, 0)
        return sizes, sizes

    def levels(
        self, prediction: Prediction, alphas: Iterable[float], group: Hashable
    ) -> list[Interval]:
        lane, state, (centre, unit_below, unit_above) = self._frame(prediction, group)
        above, below = self._calibrators(lane)
        intervals = []
        for alpha in alphas:
            numerator, denominator = exact_level(alpha)
            share = numerator / (denominator * self._tails)
            ends = (
                -below.threshold(share) if below is not None else -math.inf,
                above.threshold(share),
            )
            low, high = (centre + end * (unit_above if end > 0 else unit_below) for end in ends)
            bounds = self._formula.bounds(*widen(min(low, high), max(low, high)), *prediction)
            intervals.append(Interval(*bounds, state))
        return intervals

    def p_value(self, prediction: Prediction, y: Any, group: Hashable) -> float:
        lane, _, (centre, unit_below, unit_above) = self._frame(prediction, group)
        above, below = self._calibrators(lane)
        offset = self._formula.residual(checks.finite(y, "y"), *prediction) - centre
        value = offset / (unit_above if offset > 0 else unit_below)
        tail = min(above.p_value(value), 1.0 if below is None else below.p_value(-value))
        return min(1.0, self._tails * tail)

    def distribution(self, prediction: Prediction, group: Hashable) -> Distribution:
        lane, _, (centre, unit_below, unit_above) = self._frame(prediction, group)
        bounds = self.score.bounds

        def label_at(value: float) -> float:
            residual = centre + value * (unit_above if value > 0 else unit_below)
            return bounds(residual, residual, *prediction)[1]

        return Distribution(self._state.windows.sorted(lane), label_at)
