"""Conformal p-values for a river anomaly detector."""

import math
import sys
from collections.abc import Iterator
from typing import Any

from river import base
lazy from river import anomaly, preprocessing

from ..formulas.scores import Inputs, Score
from ..formulas.windows import Window
from ..support import checks
from ..text import clock
from .features import Features
from .wrapper import ConformalWrapper, Grouping


class Anomaly(Score):
    """The detector's own score, which the engine receives as the label."""

    directed = False

    def residual(self, y: float, y_pred: float, inputs: Inputs) -> float:
        return y

    def bounds(self, low: float, high: float, y_pred: float, inputs: Inputs) -> tuple[float, float]:
        return -math.inf, high


class ConformalAnomalyDetector(ConformalWrapper, base.AnomalyDetector):
    """Turns any river detector's score into a p-value, to flag at a chosen false-positive rate.

    If the detector is frozen and normal events are exchangeable, one of them is flagged with
    probability at most `alpha`. A supervised detector takes `y` after `x` in every method.

    Parameters
    ----------
    anomaly_detector
        The detector or whole pipeline to wrap.
    alpha
        The false-positive rate. Nothing is flagged before 1 / alpha - 1 events.
    window
        The scores to calibrate on.
    freeze
        Whether to stop the inner detector from learning.
    protect
        Whether to keep flagged events from the inner detector. Their scores still enter the window.
    group
        The feature, list of features or function of them whose values each get their own window.
    options
        The engine's other options, apart from `score` and `method`.

    Examples
    --------
    >>> from river import anomaly
    >>> model = ConformalAnomalyDetector(anomaly.StandardAbsoluteDeviation(), alpha=0.05)
    >>> for y in [1, 2, 3] * 33:
    ...     model.learn_one({}, y)
    >>> model.is_anomaly_one({}, 2), model.is_anomaly_one({}, 50)
    (False, True)
    """

    def __init__(
        self,
        anomaly_detector: Any,
        *,
        alpha: float = 0.01,
        window: int | Window = 1000,
        freeze: bool = False,
        protect: bool = False,
        group: Grouping = None,
        **options: Any,
    ) -> None:
        self.anomaly_detector, self.alpha, self.window = anomaly_detector, alpha, window
        self.freeze, self.protect, self.group, self.options = freeze, protect, group, options
        for name in options.keys() & {"score", "method"}:
            raise TypeError(f"a p-value is a rank of the detector's score, so {name} is fixed")
        self._start((), alpha=alpha, window=window, score=Anomaly(), **options)

    @property
    def _wrapped_model(self) -> Any:
        return self.anomaly_detector

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        trees = anomaly.HalfSpaceTrees(n_trees=5, height=4, window_size=50, seed=0)
        yield {"anomaly_detector": preprocessing.MinMaxScaler() | trees}

    def _raw_score(self, x: Features, y: Any, params: dict[str, Any]) -> float:
        score = self.anomaly_detector.score_one(x, **self._with_label(y, params))
        score = checks.number(score, "the detector's score")
        return max(-sys.float_info.max, min(score, sys.float_info.max))

    def _with_label(self, y: Any, params: dict[str, Any]) -> dict[str, Any]:
        return params if y is None or not self._supervised else params | {"y": y}

    def p_value_one(
        self,
        x: Features,
        y: Any = None,
        *,
        group: Any = None,
        time: clock.Time | None = None,
        **params: Any,
    ) -> float:
        """Return the share of the window's scores, and this one, that are at least as high."""
        group, score = self._group_of(x, group), self._raw_score(x, y, params)
        if time is not None:
            self.engine.predict(0.0, group=group, time=time)
        return self.engine.p_value(0.0, score, group=group)

    def score_one(self, x: Features, y: Any = None, **params: Any) -> float:
        """Return 1 minus the p-value, since to river a high score is the anomalous one."""
        return 1 - self.p_value_one(x, y, **params)

    def classify(self, score: float) -> bool:
        """Say whether a result of `score_one` is flagged, as river's filters do."""
        return score >= 1 - self.engine.settings.alpha

    def is_anomaly_one(self, x: Features, y: Any = None, **params: Any) -> bool:
        """Say whether the p-value is at most `alpha`."""
        return self.classify(self.score_one(x, y, **params))

    def learn_one(
        self,
        x: Features,
        y: Any = None,
        *,
        group: Any = None,
        time: clock.Time | None = None,
        **params: Any,
    ) -> None:
        """Add the event's score to the window, then let the detector learn."""
        group = self._group_of(x, group)
        missing = self._supervised and checks.is_missing(y)
        score = None if missing else self._raw_score(x, y, {})
        normal = self.engine.step(0.0, score, group=group, time=time)
        if not (score is None or self.freeze or (self.protect and score not in normal)):
            self.anomaly_detector.learn_one(x, **self._with_label(y, params))
