"""Conformal intervals around a river forecaster."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from river.time_series.base import Forecaster

from ..engine import LABELS, PREDICTS, PRIVATE, UNSCORED, view_of
from ..formulas.scores import Score
from ..formulas.windows import Window
from ..results.records import Interval
from ..support import checks
from ..text import clock
from .features import Features
from .wrapper import ConformalWrapper

MAX_HORIZON = 10_000

_HISTORY = 20
"""The values learnt with no forecast, after which an unbounded interval would be a surprise."""


class ConformalForecaster(ConformalWrapper, Forecaster[Any]):
    """Adds an interval to each step of a forecast, from a window of that step's own errors.

    The engine's groups are the steps ahead, from 1. Each value is scored against the forecasts
    issued for it. Coverage is per step, and only as good as that step's errors are exchangeable.

    Parameters
    ----------
    forecaster
        The model to wrap.
    alpha
        The share of values that may fall outside their interval.
    window
        The scores to calibrate each step on.
    horizon
        The steps that the wrapper forecasts by itself before each value, where you have not. It
        cannot know future features, so this applies only when `learn_one` gets none.
    options
        The engine's other options.

    Examples
    --------
    >>> from river import datasets, time_series
    >>> holt_winters = time_series.HoltWinters(0.3, 0.1, 0.6, seasonality=12, multiplicative=True)
    >>> model = ConformalForecaster(holt_winters, horizon=12)
    >>> for _, y in datasets.AirlinePassengers():
    ...     model.learn_one(y)
    >>> intervals = model.forecast(12, with_interval=True)
    >>> intervals[0].width < intervals[11].width < 200
    True
    """

    def __init__(
        self,
        forecaster: Any,
        *,
        alpha: float = 0.1,
        window: int | Window = 1000,
        horizon: int = 0,
        **options: Any,
    ) -> None:
        self.forecaster, self.alpha, self.window = forecaster, alpha, window
        self.horizon = checks.whole(horizon, "horizon", least=0, most=MAX_HORIZON)
        self.options = options
        # A forecast of h steps at every value leaves h (h + 1) / 2 predictions waiting.
        room = {"max_pending": MAX_HORIZON * (MAX_HORIZON + 1) // 2}
        self._start((), alpha=alpha, window=window, **room | options)
        score = self.engine.settings.score
        if not isinstance(score, Score) or score.inputs:
            raise ValueError(f"the {score.name} score needs more than a forecaster gives")
        self._needs_positive = "y_pred" in score.positive
        self._position = self._reach = 0
        """The values seen, and the steps forecast since the last of them."""

    @property
    def _wrapped_model(self) -> Any:
        return self.forecaster

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        from river import time_series

        yield {"forecaster": time_series.SNARIMAX(p=1, d=0, q=0)}

    def forecast(
        self,
        horizon: int,
        xs: Sequence[Features] | None = None,
        with_interval: bool = False,
        *,
        time: clock.Time | None = None,
        **params: Any,
    ) -> list[Any]:
        """Return each step's forecast or `Interval`. It replaces any made since the last value."""
        y_preds = self._forecast(horizon, xs, params)
        intervals = self._issue(y_preds, 1, time)
        if with_interval and view_of(self.engine).count("unmatched") == self._position >= _HISTORY:
            self._link.intake.warn_once(
                "The intervals are unbounded, because no forecast has been scored yet. Call "
                "forecast before each learn_one, or pass horizon= and no features."
            )
        return intervals if with_interval else y_preds

    def forecast_levels(
        self,
        horizon: int,
        alphas: Iterable[float],
        xs: Sequence[Features] | None = None,
        **params: Any,
    ) -> list[dict[float, Interval]]:
        """Return nested intervals for several levels at each step."""
        alphas = self._checked_levels(alphas)
        time = params.pop("time", None)
        y_preds = self._forecast(horizon, xs, params)
        issued = enumerate(zip(y_preds, self._issue(y_preds, 1, time), strict=True), 1)
        return [
            self.engine.predict_levels(y_pred, alphas=alphas, group=step)
            if self._has_score(y_pred)
            else dict.fromkeys(alphas, interval)
            for step, (y_pred, interval) in issued
        ]

    def learn_one(
        self, y: Any, x: Features = None, *, time: clock.Time | None = None, **params: Any
    ) -> None:
        """Score every forecast of this value, then let the model learn it.

        A missing value is skipped and counted. The model gets its own forecast in its place, so
        that its seasons stay in step.
        """
        intake, position = self._link.intake, self._position
        y, now = intake.scorer.check_label(y), intake.ticks(time)
        if self._reach < self.horizon and not x:
            self._issue(self._forecast_if_ready(self.horizon, None), self._reach + 1, time)
        # Every forecast of a value shares its position as an id, and each step ahead is a group.
        was_forecast = intake.knows(position, LABELS | PRIVATE)
        covered = intake.observe(position, y, now, LABELS | PRIVATE)
        if covered is None and not (y is None and was_forecast):
            intake.count("skipped" if y is None else "unmatched")
        self._position, self._reach = position + 1, 0
        for value in [y] if y is not None else self._forecast_if_ready(1, [x] if x else None):
            self.forecaster.learn_one(y=value, x=x, **params)

    def _forecast(self, horizon: int, xs: Any, params: dict[str, Any]) -> list[Any]:
        horizon = checks.whole(horizon, "horizon", least=0, most=MAX_HORIZON)
        y_preds = self.forecaster.forecast(horizon=horizon, xs=xs, **params)
        for step, y_pred in enumerate(y_preds, 1):
            checks.finite(y_pred, f"the forecast for step {step}")
        return y_preds

    def _forecast_if_ready(self, horizon: int, xs: Any) -> list[Any]:
        try:
            return self._forecast(horizon, xs, {})
        except IndexError:  # how `HoltWinters` says that it has yet to see a whole season
            return []

    def _has_score(self, y_pred: float) -> bool:
        return y_pred > 0 or not self._needs_positive

    def _issue(self, y_preds: list[Any], first: int, time: clock.Time | None) -> list[Interval]:
        intake, intervals = self._link.intake, []
        now = intake.ticks(time)
        for step, y_pred in enumerate(y_preds[first - 1 :], first):
            does = PREDICTS | PRIVATE | (0 if self._has_score(y_pred) else UNSCORED)
            intervals.append(
                intake.predict(does, y_pred, None, self._position + step - 1, step, now)
            )
            self._reach = max(self._reach, step)
        return intervals
