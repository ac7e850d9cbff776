"""The default second model: how large a prediction's error will be, given its features."""

import math
import numbers
import zlib
from collections.abc import Hashable
from statistics import NormalDist
from typing import Any

from .features import Features, snapshot

_MEMORY = 50
"""The labels over which the typical error is averaged."""

_REACH = 3.0
"""How many standard deviations either side of its mean a feature's curve bends."""

_BUCKETS = 256
"""The categories of one feature that are told apart. More share weights."""

_CLIP = 10.0
"""The most typical errors that one outlier counts for."""


class TypicalError:
    """A running mean of absolute errors: the unit in which `ErrorModel` works."""

    def __init__(self) -> None:
        self.size, self.count = 0.0, 0

    def update(self, size: float) -> None:
        self.count += 1
        self.size += (min(size, 1e300) - self.size) / min(self.count, _MEMORY)

    def get(self) -> float:
        """Return the mean, which is never zero. It is 1 until there has been an error."""
        return max(self.size, 1e-100) if self.size else 1.0


class ErrorModel:
    """Predicts the mean size of an error, or a quantile of it, in units of the typical error.

    It is a sum of one curve for each numeric feature and for the prediction, and one weight for
    each category, so it needs no scaling or encoding, and it ignores values of any other type.
    """

    def __init__(self, quantile: float | None) -> None:
        from river import linear_model, optim, preprocessing

        self.quantile = quantile
        self._scaler = preprocessing.StandardScaler()
        loss: Any
        if quantile is None:
            self._start, loss, rate = 1.0, optim.losses.Squared(), 0.1
        else:  # start from normal errors, whose mean size is sqrt(2 / pi) deviations
            self._start = NormalDist().inv_cdf(quantile) * math.sqrt(math.pi / 2)
            loss, rate = optim.losses.Quantile(quantile), 0.3
        self._linear = linear_model.LinearRegression(optim.AdaGrad(rate), loss, intercept_lr=0)

    def predict(self, x: Features, y_pred: float) -> float:
        return self._start + self._linear.predict_one(self._basis(*_split(x, y_pred)))

    def learn(self, x: Features, y_pred: float, error: float) -> None:
        values, categories = _split(x, y_pred)
        self._scaler.learn_one(values)
        target = min(abs(error), _CLIP) if self.quantile is None else error
        self._linear.learn_one(self._basis(values, categories), target - self._start)

    def _basis(self, values: dict[Any, float], categories: list[Hashable]) -> dict[Any, float]:
        weight = 1 / math.sqrt(len(values) + len(categories))
        basis: dict[Any, float] = dict.fromkeys(categories, weight)
        for name, z in self._scaler.transform_one(values).items():
            place = max(-_REACH, min(z, _REACH))
            knot = math.floor(place)
            basis[name, knot + 1] = share = weight * (place - knot)
            basis[name, knot] = weight - share
        return basis


def _split(x: Features, y_pred: float) -> tuple[dict[Any, float], list[Hashable]]:
    values: dict[Any, float] = {("y_pred",): y_pred}
    categories: list[Hashable] = []
    for name, value in snapshot(x).items():
        if type(value) is float or isinstance(value, numbers.Real):
            if abs(float(value)) < 1e150:  # not NaN, and its square is finite
                values[name] = float(value)
        elif isinstance(value, str):
            categories.append((name, zlib.crc32(value.encode(errors="replace")) % _BUCKETS))
    return values, categories
