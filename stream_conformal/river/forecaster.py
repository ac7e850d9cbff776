"""Conformal intervals around a river forecaster."""

import dataclasses
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any

from river.time_series.base import Forecaster
lazy from river import time_series

from ..engine import (
    LABELS,
    PREDICTS,
    PRIVATE,
    UNSCORED,
    group_key,
    group_of_step,
    with_steps,
)
from ..formulas.scores import Score
from ..formulas.windows import Window
from ..results.records import Interval
from ..support import checks
from ..text import clock
from .features import Features
from .paths import Paths, Step, engine_for_paths
from .wrapper import ConformalWrapper

MAX_HORIZON = 10_000

_HISTORY = 20
"""The values learnt with no forecast, after which an unbounded interval would be a surprise."""


_IDS_OF_A_SERIES = 2**36


class _TooFewValuesError(ValueError, IndexError):
    """It is also an `IndexError`, which is what the bare model raises."""


@dataclasses.dataclass
class _Series:
    name: Hashable
    model: Any
    """None for the wrapper's own forecaster, which `mutate` may replace."""
    next_id: int
    """Every forecast of a value has that value's id."""
    paths: Paths | None
    issued: list[Step] = dataclasses.field(default_factory=list)
    """The steps forecast since the last value."""


class ConformalForecaster(ConformalWrapper, Forecaster[Any]):
    """Adds an interval to each step of a forecast, from a window of that step's own errors.

    The engine's groups are the steps ahead, from 1. Each value is scored against the forecasts
    issued for it. Coverage is per step, and only as good as that step's errors are exchangeable.

    For several series, pass `group=` to each call. Each gets an untrained copy of the model, and
    groups such as `("A", "step 2")`.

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
        cannot know future features, so this applies only when `learn_one` gets none. It is also
        the length of the path that `whole_path=True` covers.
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
        self._series: dict[Hashable, _Series] = {}
        self._scored = False
        self.path_engine = engine_for_paths(self.engine.settings)
        """Its labels are whole paths, so its status has their coverage."""

    @property
    def _wrapped_model(self) -> Any:
        return self.forecaster

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"forecaster": time_series.SNARIMAX(p=1, d=0, q=0)}

    def forecast(
        self,
        horizon: int,
        xs: Sequence[Features] | None = None,
        with_interval: bool = False,
        *,
        whole_path: bool = False,
        group: Hashable = None,
        time: clock.Time | None = None,
        **params: Any,
    ) -> list[Any]:
        """Return each step's forecast or `Interval`. It replaces any made since the last value.

        With `whole_path`, they are intervals that all hold together with probability 1 - alpha.
        """
        series = self._series_of(group)
        if whole_path and not 0 < checks.whole(horizon, "horizon", least=0) <= self.horizon:
            raise ValueError(
                f"whole_path covers the wrapper's horizon, which is {self.horizon}; "
                f"build it with horizon={horizon}"
            )
        y_preds = self._forecast(series, horizon, xs, params)
        intervals = self._issue(series, y_preds, 1, time)
        if not (with_interval or whole_path):
            return y_preds
        if series.next_id % _IDS_OF_A_SERIES >= _HISTORY and not self._scored:
            self._link.intake.warn_once(
                "The intervals are unbounded, because no forecast has been scored yet. Call "
                "forecast before each learn_one, or pass horizon= and no features."
            )
        return series.paths.band(intervals) if whole_path and series.paths else intervals

    def forecast_levels(
        self,
        horizon: int,
        alphas: Iterable[float],
        xs: Sequence[Features] | None = None,
        **params: Any,
    ) -> list[dict[float, Interval]]:
        """Return nested intervals for several levels at each step."""
        alphas, series = self._checked_levels(alphas), self._series_of(params.pop("group", None))
        time = params.pop("time", None)
        y_preds = self._forecast(series, horizon, xs, params)
        issued = enumerate(zip(y_preds, self._issue(series, y_preds, 1, time), strict=True), 1)
        return [
            self.engine.predict_levels(
                y_pred, alphas=alphas, group=group_of_step(series.name, step)
            )
            if self._has_score(y_pred)
            else dict.fromkeys(alphas, interval)
            for step, (y_pred, interval) in issued
        ]

    def learn_one(
        self,
        y: Any,
        x: Features = None,
        *,
        group: Hashable = None,
        time: clock.Time | None = None,
        **params: Any,
    ) -> None:
        """Score every forecast of this value, then let the model learn it.

        A missing value is skipped and counted. The model gets its own forecast in its place, so
        that its seasons stay in step.
        """
        intake = self._link.intake
        y, now = intake.scorer.check_label(y), intake.ticks(time)
        series = self._series_of(group)
        if len(series.issued) < self.horizon and not x:
            y_preds = self._forecast_if_ready(series, self.horizon, None)
            self._issue(series, y_preds, len(series.issued) + 1, time)
        was_forecast = intake.knows(series.next_id, LABELS | PRIVATE)
        covered = intake.observe(series.next_id, y, now, LABELS | PRIVATE)
        if covered is None and not (y is None and was_forecast):
            intake.count("skipped" if y is None else "unmatched")
        if series.paths:
            series.paths.take(series.issued, series.next_id, y, time)
        series.next_id, series.issued = series.next_id + 1, []
        self._scored |= covered is not None
        values = [y] if y is not None else self._forecast_if_ready(series, 1, [x] if x else None)
        for value in values:
            self._model_of(series).learn_one(y=value, x=x, **params)

    def _series_of(self, group: Hashable) -> _Series:
        name = group_key(group)
        if name not in self._series:
            model = None if name is None else self.forecaster.clone()
            paths = Paths(self.path_engine, self.engine.settings, name, self.horizon)
            first_id = len(self._series) * _IDS_OF_A_SERIES
            self._series[name] = _Series(name, model, first_id, paths if self.horizon else None)
        return self._series[name]

    def _model_of(self, series: _Series) -> Any:
        return self.forecaster if series.model is None else series.model

    def _forecast(
        self, series: _Series, horizon: int, xs: Any, params: dict[str, Any]
    ) -> list[Any]:
        horizon = checks.whole(horizon, "horizon", least=0, most=MAX_HORIZON)
        try:
            y_preds = self._model_of(series).forecast(horizon=horizon, xs=xs, **params)
        except IndexError as error:
            # This is how `HoltWinters` says that it has yet to see enough of its seasons.
            whose = "the model" if series.name is None else f"the model of group {series.name!r}"
            raise _TooFewValuesError(
                f"{whose} cannot forecast yet. The number of values given to learn_one is "
                f"{series.next_id % _IDS_OF_A_SERIES:,}: give it more, or check the group's name"
            ) from error
        for step, y_pred in enumerate(y_preds, 1):
            checks.finite(y_pred, f"the forecast for step {step}")
        return y_preds

    def _forecast_if_ready(self, series: _Series, horizon: int, xs: Any) -> list[Any]:
        try:
            return self._forecast(series, horizon, xs, {})
        except _TooFewValuesError:
            return []

    def _has_score(self, y_pred: float) -> bool:
        return y_pred > 0 or not self._needs_positive

    def _issue(
        self, series: _Series, y_preds: list[Any], first: int, time: clock.Time | None
    ) -> list[Interval]:
        intake = self._link.intake
        now, intervals = intake.ticks(time), []

        def issue() -> None:
            for step, y_pred in enumerate(y_preds[first - 1 :], first):
                does = PREDICTS | PRIVATE | (0 if self._has_score(y_pred) else UNSCORED)
                id, group = series.next_id + step - 1, group_of_step(series.name, step)
                intervals.append(intake.predict(does, y_pred, None, id, group, now))
                series.issued[step - 1 : step] = [(y_pred, intervals[-1])]

        with_steps(intake, series.name, len(y_preds), issue)
        return intervals
