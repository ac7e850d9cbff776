"""Conformal intervals around a river regressor."""

import math
from collections.abc import Hashable, Iterable, Iterator
from typing import Any

import numpy as np
from river import base

from ..engine.pending import Ticket
from ..formulas.distribution import Distribution
from ..formulas.scores import Score
from ..formulas.windows import Window
from ..results.records import Interval
from ..support import checks
from . import frames
from .features import Features
from .inputs import ScoreInputs
from .matching import ANSWER, DISTRIBUTION, LEVELS, POINT
from .supervised import NO_INPUTS, Params, SupervisedWrapper
from .wrapper import Grouping


class ConformalRegressor(SupervisedWrapper, base.Regressor):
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
    score
        `absolute`, `signed`, `scaled`, `cqr`, `relative`, or a `Score` of your own.
    freeze
        Whether to stop the models passed here from learning.
    group
        The feature, list of features or function of them whose values each get their own window.
    scale_model
        For `scaled`, a regressor that learns the absolute error. There is a default.
    lower_model, upper_model
        For `cqr`, regressors that learn a low and a high quantile of the label. There are defaults.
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
        *args: Any,
        alpha: float = 0.1,
        window: int | Window = 1000,
        score: str | Score = "absolute",
        freeze: bool = False,
        group: Grouping = None,
        scale_model: Any = None,
        lower_model: Any = None,
        upper_model: Any = None,
        **options: Any,
    ) -> None:
        self.regressor, self.alpha, self.window, self.score = regressor, alpha, window, score
        self.freeze, self.group, self.options = freeze, group, options
        self.scale_model, self.lower_model, self.upper_model = scale_model, lower_model, upper_model
        self._start(args, alpha=alpha, window=window, score=score, **options)
        settings = self._engine.settings
        if not isinstance(settings.score, Score):
            raise ValueError(f"the {settings.score.name} score is for ConformalClassifier")
        self._inputs = ScoreInputs(settings.score, settings.alpha, self)
        self._needs_positive = "y_pred" in settings.score.positive
        self._has_extras = bool(self._inputs.names) or self._needs_positive
        self._elaborate = self._has_extras or group is not None

    @property
    def _wrapped_model(self) -> Any:
        return self.regressor

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        from river import linear_model, preprocessing

        yield {"regressor": preprocessing.StandardScaler() | linear_model.LinearRegression()}

    def predict_one(self, x: Features, with_interval: bool = False, **params: Any) -> Any:
        """Return the prediction or its `Interval`. `id`, `time` and `group` go to the engine."""
        form = ANSWER if with_interval else POINT
        if params or self._elaborate:
            y_pred, ticket = self._predict(x, form, params)
        else:  # the usual loop, spelt out because each call costs a twentieth of an event
            engine, y_pred = self._engine, self.regressor.predict_one(x)
            ticket = engine.rule.issue(y_pred, None, NO_INPUTS)
            try:
                features = {**x}
            except TypeError:
                features = {None: x}
            outstanding = engine.outstanding
            if outstanding.only is None:
                outstanding.only = features, ticket, form
            else:
                outstanding.add(features, ticket, form)
        return Interval(ticket[3], ticket[4], ticket[6]) if with_interval else y_pred

    def learn_one(self, x: Features, y: Any, **params: Any) -> None:
        """Score the label, then let the model learn. A missing label is skipped and counted."""
        engine = self._engine
        outstanding = engine.outstanding
        entry = outstanding.only
        try:
            if entry and (params or self._has_extras or entry[0] != x):
                entry = None
        except (TypeError, ValueError):  # arrays among the features
            entry = None
        if entry:
            covered = engine.rule.learn(entry[1], y)
            outstanding.only = None
        elif params or self._has_extras or not (entry := outstanding.first(x)):
            self._learn(x, y, params)
            return
        else:
            covered = engine.rule.learn(entry[1], y)
            outstanding.drop_first()
        if covered is not None and not self.freeze:
            self.regressor.learn_one(x, y)

    def predict_levels_one(
        self, x: Features, alphas: Iterable[float], **params: Any
    ) -> dict[float, Interval]:
        """Return nested intervals for several levels, from the one window."""
        alphas = self._checked_levels(alphas)
        _, ticket = self._predict(x, LEVELS, params)
        if not _has_score(ticket):
            return {alpha: Interval(ticket[3], ticket[4], ticket[6]) for alpha in alphas}
        return self._engine.predict_levels(alphas=alphas, **self._arguments(ticket))

    def predict_distribution_one(self, x: Features, **params: Any) -> Distribution:
        """Return the conformal predictive distribution, with `cdf`, `sf` and `quantile`."""
        score = self._engine.settings.score
        if not score.directed:
            raise ValueError(f"a distribution needs a sign, which {score.name} scores lack")
        _, ticket = self._predict(x, DISTRIBUTION, params)
        if not _has_score(ticket):
            return Distribution(np.empty(0), float)
        return self._engine.distribution(**self._arguments(ticket))

    def p_value_one(self, x: Features, y: float, **params: Any) -> float:
        """Return the conformal p-value of a label. Nothing is learnt or remembered."""
        _, ticket = self._issue(x, self._group_of(x, params.pop("group", None)), None, params)
        return self._engine.p_value(y=y, **self._arguments(ticket)) if _has_score(ticket) else 1.0

    @frames.if_model_has
    def predict_many(self, X: Any, with_interval: bool = False, **params: Any) -> Any:
        """Return the model's predictions, or a frame of `y_pred`, `lower`, `upper` and `state`."""
        rows = self._checked_rows(X, params)
        predictions = self.regressor.predict_many(X, **self._theirs(params))
        y_preds = frames.column(predictions, "the prediction", len(rows))
        for y_pred in y_preds:
            checks.finite(y_pred, "y_pred")
        tickets = self._predict_rows(rows, ANSWER if with_interval else POINT, y_preds)
        if not with_interval:
            return predictions
        places = {"lower": 3, "upper": 4, "state": 6}
        ends = {name: [ticket[place] for ticket in tickets] for name, place in places.items()}
        return frames.like(X, {"y_pred": y_preds} | ends)

    def _arguments(self, ticket: Ticket) -> Params:
        inputs = zip(self._inputs.names, ticket[2], strict=True)
        return {"y_pred": ticket[1], "group": ticket[0], **dict(inputs)}

    def _take_inputs(self, params: Params) -> Params:
        return {name: params.pop(name) for name in self._inputs.names if name in params}

    def _issue(
        self, x: Features, group: Hashable, now: float | None, params: Params, y_pred: Any = None
    ) -> tuple[Any, Ticket]:
        given = self._take_inputs(params) if params else NO_INPUTS
        if y_pred is None:
            model = self.regressor
            y_pred = model.predict_one(x, **params) if params else model.predict_one(x)
        rule = self._engine.rule
        if not self._has_extras:
            return y_pred, rule.issue(y_pred, group, given, now)
        point = checks.finite(y_pred, "y_pred")
        given = self._inputs.complete(self, x, point, given)
        if self._needs_positive and point <= 0:
            _, _, inputs, _, _, memo, _ = rule.issue(1.0, group, given, now)
            return y_pred, (group, math.nan, inputs, -math.inf, math.inf, memo, "warming_up")
        # `cqr` leaves the point out of its ticket, but the default quantile models learn from it.
        return y_pred, (group, point, *rule.issue(point, group, given, now)[2:])

    def _check(self, y: Any, ticket: Ticket) -> None:
        if _has_score(ticket):
            self._engine.rule.check_label(y, ticket)

    def _settle(self, x: Features, y: Any, ticket: Ticket) -> None:
        rule = self._engine.rule
        if y is None or not _has_score(ticket):
            rule.learn(ticket, None)
            return
        group, y_pred, inputs, lower, _, _, state = ticket
        if lower == -math.inf and state == "warming_up":
            inputs = self._inputs.rescaled(self, x, y, y_pred, inputs)
            ticket = (group, y_pred, inputs, *ticket[3:])
        rule.learn(ticket, y)
        if inputs:
            self._inputs.learn(self, x, y, y_pred)


def _has_score(ticket: Ticket) -> bool:
    """A prediction of zero or less has no relative error, and is marked by a NaN in its ticket."""
    return ticket[1] == ticket[1]
