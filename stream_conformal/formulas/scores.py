"""Regression scores. Each class holds a formula and its inverse, for Python and for numba."""

import abc
import math
from collections.abc import Mapping
from typing import Any, ClassVar

from ..jit import inlined
from ..support import checks

Inputs = tuple[float, ...]


@inlined
def is_covered(y: float, lower: float, upper: float) -> bool:
    return (lower <= y) & (y <= upper)


class BaseScore(abc.ABC):  # noqa: B024, as each of its two subclasses has abstract methods
    """What scores for intervals and for label sets share."""

    @property
    def name(self) -> str:
        return type(self).__name__.lower()

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(type(self))


class Score(BaseScore):
    """How far a label lies from a prediction. Subclass it to add a score of your own.

    >>> import math
    >>> import stream_conformal as sc
    >>> class LogRatio(sc.Score):
    ...     positive = ("y_pred",)
    ...     def residual(self, y, y_pred, inputs):
    ...         return math.log(y / y_pred)
    ...     def bounds(self, low, high, y_pred, inputs):
    ...         return y_pred * math.exp(low), y_pred * math.exp(high)
    >>> engine = sc.Engine(alpha=0.5, score=LogRatio())
    >>> _ = engine.step(10.0, 20.0)
    >>> engine.predict(3.0)
    Interval(lower=1.5, upper=6)
    """

    inputs: ClassVar[tuple[str, ...]] = ()
    """The keywords (and table columns) that it reads beside `y_pred`, in the order received."""

    positive: ClassVar[tuple[str, ...]] = ()
    """Those of `y_pred` and `inputs` that must be above zero."""

    directed: ClassVar[bool] = True
    """True if the residual rises with `y` and its size is the score. False if it is the score."""

    tails: ClassVar[int] = 1
    """2 to calibrate each end of a directed residual apart, at alpha / 2."""

    reads_y_pred: ClassVar[bool] = True

    @abc.abstractmethod
    def residual(self, y: float, y_pred: float, inputs: Inputs) -> float:
        """Return the residual of label `y`."""

    @abc.abstractmethod
    def bounds(self, low: float, high: float, y_pred: float, inputs: Inputs) -> tuple[float, float]:
        """Return the ends of the labels whose residual is from `low` to `high` (maybe infinite)."""

    def check(self, y_pred: Any, given: Mapping[str, Any]) -> tuple[float, Inputs]:
        """Return `y_pred` and the inputs as floats, or say which is wrong."""
        inputs = (*map(given.get, self.inputs),)
        centre = y_pred if self.reads_y_pred else 0.0
        sound = len(given) == len(inputs) and type(centre) is float and centre - centre == 0.0
        for value in inputs:
            sound = sound and type(value) is float and value - value == 0.0
        for name in self.positive:
            sound = sound and given.get(name, centre) > 0
        return (centre, inputs) if sound else self._convert(y_pred, given)  # type: ignore[return-value]

    def _convert(self, y_pred: Any, given: Mapping[str, Any]) -> tuple[float, Inputs]:
        for name in given:
            if name not in self.inputs:
                raise ValueError(f"the {self.name} score does not read {name}")
        values = {"y_pred": checks.finite(y_pred, "y_pred")} if self.reads_y_pred else {}
        for name in self.inputs:
            if name not in given:
                raise ValueError(f"the {self.name} score needs {name}")
            values[name] = checks.finite(given[name], name)
        for name in self.positive:
            if values[name] <= 0:
                raise ValueError(f"{name} must be above zero, got {values[name]!r}")
        return values.pop("y_pred", 0.0), tuple(values.values())

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


class Absolute(Score):
    """|y - y_pred|: one width for every prediction."""

    @staticmethod
    @inlined
    def residual(y: float, y_pred: float, inputs: Inputs) -> float:
        return y - y_pred

    @staticmethod
    @inlined
    def bounds(low: float, high: float, y_pred: float, inputs: Inputs) -> tuple[float, float]:
        return y_pred + low, y_pred + high


class Signed(Absolute):
    """y - y_pred with a threshold for each tail, for skewed or biased errors."""

    tails = 2


@inlined
def _stretch(low: float, high: float, centre: float, scale: float) -> tuple[float, float]:
    # The product rounds too, so each end steps outwards once more.
    below = math.nextafter(low * scale, -math.inf)
    above = math.nextafter(high * scale, math.inf)
    return centre + below, centre + above


class Scaled(Score):
    """|y - y_pred| / y_scale, for a positive estimate of each error's size."""

    inputs = positive = ("y_scale",)

    @staticmethod
    @inlined
    def residual(y: float, y_pred: float, inputs: Inputs) -> float:
        return (y - y_pred) / inputs[0]

    @staticmethod
    @inlined
    def bounds(low: float, high: float, y_pred: float, inputs: Inputs) -> tuple[float, float]:
        return _stretch(low, high, y_pred, inputs[0])


class Relative(Score):
    """|y - y_pred| / y_pred, for positive targets whose errors grow with them."""

    positive = ("y_pred",)

    @staticmethod
    @inlined
    def residual(y: float, y_pred: float, inputs: Inputs) -> float:
        return (y - y_pred) / y_pred

    @staticmethod
    @inlined
    def bounds(low: float, high: float, y_pred: float, inputs: Inputs) -> tuple[float, float]:
        return _stretch(low, high, y_pred, y_pred)


class CQR(Score):
    """max(y_low - y, y - y_high) (Romano, Patterson and Candes, 2019). Crossed ends swap."""

    inputs = ("y_low", "y_high")
    directed = False
    reads_y_pred = False

    @staticmethod
    @inlined
    def residual(y: float, y_pred: float, inputs: Inputs) -> float:
        y_low, y_high = inputs if inputs[0] <= inputs[1] else (inputs[1], inputs[0])
        return y_low - y if y_low - y > y - y_high else y - y_high

    @staticmethod
    @inlined
    def bounds(low: float, high: float, y_pred: float, inputs: Inputs) -> tuple[float, float]:
        y_low, y_high = inputs if inputs[0] <= inputs[1] else (inputs[1], inputs[0])
        lower, upper = y_low - high, y_high + high
        if lower > upper:  # a negative threshold has closed the band
            lower = upper = y_low / 2 + y_high / 2
        return lower, upper


SCORES: dict[str, Score] = {
    score.name: score for score in (Absolute(), Signed(), Scaled(), Relative(), CQR())
}
