"""What Python works out for intervals: checks, other levels, and all of a custom score."""

import array
import math
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from ..formulas.distribution import Distribution
from ..formulas.scores import Inputs, Score
from ..kernel.ends import within
from ..kernel.scoring import FORMULAS
from ..results.records import Interval
from ..support import checks
from .custom import Guarded
from .quantiles import Quantiles
from .state import State
from .tickets import IntervalTicket, Outcome

Prediction = tuple[float, Inputs]


class Intervals:
    def __init__(self, state: State, score: Score) -> None:
        self._state, self.score = state, score
        self.compiles = type(score) in FORMULAS
        self._formula = score if self.compiles else Guarded(score)
        self._limits, self._places = state.settings.limits, state.settings.level_places
        self._ends_at = int(state.store.core["ends_at"])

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

    def _bounds(self, low: float, high: float, prediction: Prediction) -> tuple[float, float]:
        lower, upper = self._formula.bounds(low, high, *prediction)
        return within(lower, *self._limits), within(upper, *self._limits)

    def unscored(self) -> Interval:
        """Return the answer for a prediction that has no score, as 0 has none under `relative`."""
        further = self._places, [*self._limits] * len(self._places)
        return Interval(*self._limits, "warming_up", further if self._places else None)

    def issue(self, prediction: Prediction, group: Hashable) -> IntervalTicket:
        _, low, high, state = self._state.limits(group, self._zero(prediction))
        if prediction[0] != prediction[0]:
            answer = self.unscored()
        else:
            answer = Interval(*self._bounds(low, high, prediction), state)
            if self._places:
                answer.further = self._places, self._convert_further_ends(prediction)
        return IntervalTicket(group, *prediction, answer, self._state.memo.tobytes())

    def _convert_further_ends(self, prediction: Prediction) -> list[float]:
        """Turn the memo's residuals into labels, as the kernel does under a built-in score."""
        ends = self._state.further_ends.tolist()
        for place in self._places.values():
            ends[place : place + 2] = self._bounds(ends[place], ends[place + 1], prediction)
        self._state.memo.cast("d")[self._ends_at :][: len(ends)] = array.array("d", ends)
        return ends

    def judge(self, ticket: IntervalTicket, y: float) -> Outcome:
        self.check_label(y, (ticket.y_pred, ticket.inputs))
        residual, answer = self._formula.residual(y, ticket.y_pred, ticket.inputs), ticket.answer
        lane = self._state.groups.numbers[ticket.group]
        return lane, residual, y, answer.lower, answer.upper, ticket.memo

    def levels(
        self, prediction: Prediction, alphas: Iterable[float], group: Hashable
    ) -> list[Interval]:
        window = Quantiles(self._state, group, self._zero(prediction))
        return [
            Interval(*self._bounds(low, high, prediction), window.state)
            for low, high in window.accepted(list(alphas))
        ]

    def p_value(self, prediction: Prediction, y: Any, group: Hashable) -> float:
        y, (y_min, y_max) = checks.finite(y, "y"), self._limits
        if not y_min <= y <= y_max:
            return 0.0
        least = most = checks.number(self._formula.residual(y, *prediction), "the score of y")
        if self.score.directed:  # an interval that lies beyond a limit is moved onto it
            least, most = -math.inf if y == y_min else least, math.inf if y == y_max else most
        return Quantiles(self._state, group, self._zero(prediction)).p_value(least, most)

    def distribution(self, prediction: Prediction, group: Hashable) -> Distribution:
        bounds, limits = self.score.bounds, self._limits
        return Quantiles(self._state, group, self._zero(prediction)).distribution(
            lambda residual: within(bounds(residual, residual, *prediction)[1], *limits)
        )
