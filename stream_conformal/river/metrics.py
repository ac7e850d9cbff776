"""Metrics of intervals and label sets, which work with river's rolling and horizon wrappers."""

import abc
import math
from collections.abc import Set
from typing import Any, ClassVar

from river import base
from river.base.estimator import unwrap_estimator
from river.metrics.base import Metric, Metrics

from ..formulas.rank import exact_level
from ..support import checks
from .wrapper import ConformalWrapper


def _exact(value: float) -> int:
    """Return `value` as a whole number of the smallest float."""
    numerator, denominator = value.as_integer_ratio()
    return numerator << (1075 - denominator.bit_length())


class ConformalMetric(Metric[Any, float]):
    """A weighted mean over the answers for which it is finite. `unbounded` counts the rest.

    The sums are exact, so a huge width leaves no trace once it has rolled out of a window.
    """

    _fmt = ",.6f"
    _answers: ClassVar[tuple[str, ...]] = ("interval",)

    def __init__(self) -> None:
        self.unbounded = self._total = self._weight = 0

    @abc.abstractmethod
    def _eval(self, y_true: Any, y_pred: Any) -> float:
        """Return the value for one label and its interval or set."""

    def update(self, y_true: Any, y_pred: Any, w: float = 1.0) -> None:
        """Take a label and the interval or set issued for it. A missing label is left out."""
        self._add(y_true, y_pred, w, 1)

    def revert(self, y_true: Any, y_pred: Any, w: float = 1.0) -> None:
        self._add(y_true, y_pred, w, -1)

    def _add(self, y_true: Any, y_pred: Any, w: float, sign: int) -> None:
        kind = "interval" if hasattr(y_pred, "width") else "set" if isinstance(y_pred, Set) else ""
        if kind not in self._answers:
            raise TypeError(
                f"{type(self).__name__} needs each {' or '.join(self._answers)}, got {y_pred!r}. "
                "stream_conformal.river.progressive_val_score passes those; river's own does not"
            )
        w = checks.finite(w, "w")
        if checks.is_missing(y_true):
            return
        value = w * float(self._eval(y_true, y_pred))
        if math.isfinite(value):
            self._total += sign * _exact(value)
            self._weight += sign * _exact(w)
        else:
            self.unbounded += sign

    def get(self) -> float:
        """Return the mean. With nothing to average it is 0, or infinite if all were unbounded."""
        if self._weight:
            return self._total / self._weight
        return math.inf if self.unbounded else 0.0

    @property
    def bigger_is_better(self) -> bool:
        return False

    def works_with(self, model: base.Estimator) -> bool:
        model = unwrap_estimator(model)
        return (
            isinstance(model, ConformalWrapper)
            and ("set" if model.engine.settings.classifies else "interval") in self._answers
        )

    def __add__(self, other: Any) -> Metrics[Any]:
        return _Collection([self, other])

    def __repr__(self) -> str:
        return super().__repr__() + f" ({self.unbounded:,} unbounded)" * bool(self.unbounded)


class _Collection(Metrics[Any]):
    def __add__(self, other: Any) -> Any:
        # river's own refuses a metric of points beside these, which the evaluation can feed.
        return _Collection([*self, other], self.str_sep)


class Coverage(ConformalMetric):
    """The share of labels inside their interval or set.

    >>> from stream_conformal import Interval
    >>> metric = Coverage()
    >>> for y in (0.5, 1.0, 0.0, 2.0):
    ...     metric.update(y, Interval(0.0, 1.0))
    >>> metric
    Coverage: 75.00%
    """

    _fmt = ".2%"
    _answers = ("interval", "set")

    def _eval(self, y_true: Any, y_pred: Any) -> float:
        return y_true in y_pred

    @property
    def bigger_is_better(self) -> bool:
        return True


class Width(ConformalMetric):
    """The mean width of the bounded intervals.

    >>> from stream_conformal import Interval
    >>> metric = Width()
    >>> metric.update(0.0, Interval(-math.inf, math.inf))
    >>> metric.update(0.0, Interval(-1.0, 1.5))
    >>> metric
    Width: 2.5 (1 unbounded)
    """

    def _eval(self, y_true: Any, y_pred: Any) -> float:
        return y_pred.width


class IntervalScore(ConformalMetric):
    """Width plus 2 / alpha times the distance of a miss (Winkler, 1972), over bounded intervals.

    Parameters
    ----------
    alpha
        The level at which the intervals were issued.

    Examples
    --------
    >>> from stream_conformal import Interval
    >>> metric = IntervalScore(alpha=0.1)
    >>> metric.update(1.5, Interval(0.0, 1.0))
    >>> metric.get()
    11.0
    """

    def __init__(self, alpha: float = 0.1) -> None:
        super().__init__()
        exact_level(alpha)
        self.alpha = alpha

    def _eval(self, y_true: Any, y_pred: Any) -> float:
        miss = max(0.0, y_pred.lower - y_true, y_true - y_pred.upper)
        return y_pred.width + 2 / self.alpha * miss


class SetSize(ConformalMetric):
    """The mean number of labels listed in a set.

    >>> metric = SetSize()
    >>> metric.update("A", {"A", "B"})
    >>> metric.update("A", {"B"})
    >>> metric
    SetSize: 1.5
    """

    _answers = ("set",)

    def _eval(self, y_true: Any, y_pred: Any) -> float:
        return len(y_pred)
