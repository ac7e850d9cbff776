"""Conformal intervals around a river regressor."""

from collections.abc import Hashable, Iterator
from typing import Any

from river import base

from .. import checks
from ..events.pending import Ticket
from ..records import Interval
from ..windows import Window
from .matching import Features
from .wrapper import NO_INPUTS, ConformalWrapper, Grouping


class ConformalRegressor(ConformalWrapper, base.Regressor):
    """Adds a prediction interval to any river regressor.

    Each label is scored against the prediction that was issued for it, found by `id=` or else by
    its features. Coverage of 1 - `alpha` is proved for a frozen model on an exchangeable stream.

    Parameters
    ----------
    regressor
        The model or whole pipeline to wrap.
    alpha
        The share of labels that may fall outside their interval.
    window
        The scores to calibrate on.
    freeze
        Whether to stop the inner model from learning.
    group
        The feature, or function of the features, whose values each get their own window.
    options
        The engine's other options.

    Examples
    --------
    >>> from river import datasets, linear_model, preprocessing
    >>> model = ConformalRegressor(preprocessing.StandardScaler() | linear_model.LinearRegression())
    >>> for x, y in datasets.TrumpApproval():
    ...     interval = model.predict_one(x, with_interval=True)
    ...     model.learn_one(x, y)
    >>> model.engine.status().coverage > 0.9
    True
    """

    def __init__(
        self,
        regressor: Any,
        *extra: Any,
        alpha: float = 0.1,
        window: int | Window = 1000,
        freeze: bool = False,
        group: Grouping = None,
        **options: Any,
    ) -> None:
        self.regressor, self.alpha, self.window = regressor, alpha, window
        self.freeze, self.group = freeze, group
        self.extra, self.options = extra, options
        self._start(extra, {"alpha": alpha, "window": window, **options})

    @property
    def _wrapped_model(self) -> Any:
        return self.regressor

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        from river import linear_model, preprocessing

        yield {"regressor": preprocessing.StandardScaler() | linear_model.LinearRegression()}

    def _unit_test_skips(self) -> set[str]:
        return set()

    def _issue(
        self, x: Features, group: Hashable, now: float | None, params: dict[str, Any]
    ) -> tuple[Any, Ticket]:
        y_pred = self.regressor.predict_one(x, **params)
        return y_pred, self._engine.rule.issue(y_pred, group, NO_INPUTS, now)

    def predict_one(self, x: Features, with_interval: bool = False, **params: Any) -> Any:
        """Return the prediction or its `Interval`. `id`, `time` and `group` go to the engine."""
        if params or self._latest_x is not None or self.group is not None:
            y_pred, ticket = self._predict(x, with_interval, params)
        else:  # the usual loop, spelt out because each call costs a twentieth of an event
            y_pred = self.regressor.predict_one(x)
            self._latest = ticket = self._engine.rule.issue(y_pred, None, NO_INPUTS)
            self._latest_x, self._latest_call = {**x}, with_interval
        return Interval(ticket[3], ticket[4], ticket[6]) if with_interval else y_pred

    def learn_one(self, x: Features, y: Any, **params: Any) -> None:
        """Score the label, then let the model learn. A missing label is skipped and counted."""
        if not (params or self._join.turns) and self._is_latest(x):
            learnt = self._engine.rule.learn(self._latest, y) is not None
            self._latest_x = None
            if learnt and not self.freeze:
                self.regressor.learn_one(x, y)
            return
        self._score(x, y, params)
        if not (self.freeze or checks.is_missing(y)):
            self.regressor.learn_one(x, y, **params)
