"""Conformal intervals around a river regressor."""

from collections.abc import Hashable, Iterable, Iterator
from typing import Any

import msgspec
from river import base
lazy from river import linear_model, preprocessing

from ..engine import PREDICTS, UNSCORED, view_of
from ..formulas.distribution import Distribution
from ..formulas.scores import Score
from ..formulas.windows import Window
from ..results.records import Interval
from ..support import checks
from . import frames
from .features import Features, snapshot
from .inputs import ScoreInputs
from .matcher import ANSWER, DISTRIBUTION, LEVELS, POINT
from .supervised import Case, Contexts, Params, SupervisedWrapper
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
    context
        True for all the features, some of their names, or a function that gives a dict.
        `engine.slices()` audits coverage by them, and they shape `adaptive` intervals.
    scale_model
        For `scaled`, a regressor that learns the absolute error.
    lower_model, upper_model
        For `cqr`, regressors that learn a low and a high quantile of the label.
        With no model and no keyword, either score stands for `method="adaptive", context=True`.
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
        context: Contexts = None,
        scale_model: Any = None,
        lower_model: Any = None,
        upper_model: Any = None,
        **options: Any,
    ) -> None:
        self.regressor, self.alpha, self.window, self.score = regressor, alpha, window, score
        self.freeze, self.group, self.context, self.options = freeze, group, context, options
        self.scale_model, self.lower_model, self.upper_model = scale_model, lower_model, upper_model
        self._start(args, alpha=alpha, window=window, score=score, **options)
        self._read_score()

    def _read_score(self) -> None:
        settings = self.engine.settings
        if not isinstance(settings.score, Score):
            raise ValueError(f"the {settings.score.name} score is for ConformalClassifier")
        self._inputs = ScoreInputs(settings.score, self)
        self._needs_positive = "y_pred" in settings.score.positive
        self._reads_y_pred = settings.score.reads_y_pred
        self._has_extras = bool(self._inputs.names) or self._needs_positive
        self._is_elaborate = self._has_extras or self.group is not None or bool(self.context)

    @property
    def _wrapped_model(self) -> Any:
        return self.regressor

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"regressor": preprocessing.StandardScaler() | linear_model.LinearRegression()}

    def predict_one(self, x: Features, with_interval: bool = False, **params: Any) -> Any:
        """Return the prediction or its `Interval`. `id`, `time` and `group` go to the engine."""
        form = ANSWER if with_interval else POINT
        link = self._link
        matcher = link.matcher
        if params or self._is_elaborate or matcher.only is not None:
            case, interval = self._predict(x, form, params)
            return interval if with_interval else case.y_pred
        # The usual loop is spelt out here and in `learn_one`, where each call would cost time.
        y_pred = self.regressor.predict_one(x)
        prompt, ticket = link.prompt, 0
        lane = prompt.lanes.get(None)
        if lane is not None and (type(y_pred) is float or prompt.takes(y_pred)):
            hold = prompt.hold
            ticket, lower, upper, state = hold(prompt.address, lane, y_pred)
        if ticket == 0:
            prompt.refresh()
            interval = self._predict(x, form, params, y_pred)[1]
            return interval if with_interval else y_pred
        matcher.only = x.copy() if type(x) is dict else snapshot(x), None, ticket, form
        return Interval(lower, upper, prompt.states[state], None) if with_interval else y_pred

    def learn_one(self, x: Features, y: Any, **params: Any) -> None:
        """Score the label, then let the model learn. A missing label is skipped and counted."""
        link = self._link
        prompt = link.prompt
        settle = prompt.settle
        only: Any = link.matcher.only
        try:
            is_usual = only and not params and not self._has_extras and only[0] == x
        except TypeError, ValueError:  # arrays among the features
            is_usual = False
        if is_usual and settle is not None and (type(y) is float or prompt.takes(y)):
            news = settle(prompt.address, only[2], y)
            if news == prompt.done or prompt.follow_up(news):
                link.matcher.only = None
                if not self.freeze:
                    self.regressor.learn_one(x, y)
                return
        self._learn(x, y, params)

    def predict_levels_one(
        self, x: Features, alphas: Iterable[float], **params: Any
    ) -> dict[float, Interval]:
        """Return nested intervals for several levels, from the one window."""
        alphas = self._checked_levels(alphas)
        case, interval = self._predict(x, LEVELS, params)
        if case.does & UNSCORED:
            return dict.fromkeys(alphas, interval)
        return self.engine.predict_levels(alphas=alphas, **_arguments(case))

    def predict_distribution_one(self, x: Features, **params: Any) -> Distribution:
        """Return the conformal predictive distribution, with `cdf`, `sf` and `quantile`."""
        score = self.engine.settings.score
        if not score.directed:
            raise ValueError(f"a distribution needs a sign, which {score.name} scores lack")
        case, _ = self._predict(x, DISTRIBUTION, params)
        if case.does & UNSCORED:
            return Distribution(0, lambda rank: self.engine.settings.limits[1])
        return self.engine.distribution(**_arguments(case))

    def p_value_one(self, x: Features, y: float, **params: Any) -> float:
        """Return the conformal p-value of a label. Nothing is learnt or remembered."""
        case = self._ask(x, self._group_of(x, params.pop("group", None)), params)
        case = self._in_context(case, x)
        return 1.0 if case.does & UNSCORED else self.engine.p_value(y=y, **_arguments(case))

    @frames.if_model_has
    def predict_many(self, X: Any, with_interval: bool = False, **params: Any) -> Any:
        """Return the model's predictions, or a frame of `y_pred`, `lower`, `upper` and `state`."""
        rows = self._checked_rows(X, params)
        predictions = self.regressor.predict_many(X, **self._theirs(params))
        y_preds = frames.column(predictions, "the prediction", len(rows))
        for y_pred in y_preds:
            checks.finite(y_pred, "y_pred")
        intervals = self._predict_rows(rows, ANSWER if with_interval else POINT, y_preds)
        if not with_interval:
            return predictions
        ends = {
            name: [getattr(each, name) for each in intervals]
            for name in ("lower", "upper", "state")
        }
        for name, place in self.engine.settings.level_columns.items():
            ends[name] = [each.further[1][place] for each in intervals]
        return frames.like(X, {"y_pred": y_preds} | ends)

    def _take_inputs(self, params: Params) -> Params:
        return {name: params.pop(name) for name in self._inputs.names if name in params}

    def _ask(self, x: Features, group: Hashable, params: Params, y_pred: Any = None) -> Case:
        given = self._take_inputs(params)
        if self._inputs.has_no_model and not given:
            self._shape_by_features()
        if y_pred is None:
            y_pred = self.regressor.predict_one(x, **params)
        if not self._has_extras:
            return Case(y_pred, group)
        point = checks.finite(y_pred, "y_pred")
        inputs = self._inputs.complete(self, x, given)
        if self._needs_positive and point <= 0:
            return Case(y_pred, group, inputs, PREDICTS | UNSCORED)
        return Case(y_pred, group, inputs, point=None if self._reads_y_pred else point)

    def _shape_by_features(self) -> None:
        """Have `adaptive` learn what no second model supplies, unless that would undo a choice."""
        engine = self.engine
        is_free = "method" not in self.options or engine.settings.method.name == "adaptive"
        if is_free and not view_of(engine).n_groups:
            engine.reconfigure(score="absolute", method="adaptive")
            self._implied_context = True
            self._read_score()
            self._is_elaborate = True

    def _observe(self, x: Features, y: Any, id: Hashable, now: float, does: int) -> bool | None:
        """Also teach the models of the score's inputs, from what was issued."""
        intake = self._link.intake
        if y is None or not self._inputs.names:
            return intake.observe(id, y, now, does)
        tickets = intake.tickets(id, does)
        limits = self.engine.settings.limits
        scored = {serial: each for serial, each in tickets.items() if each.y_pred == each.y_pred}
        for serial, ticket in scored.items():
            intake.scorer.check_label(y, (ticket.y_pred, ticket.inputs))
            if ticket.answer.state == "warming_up" and (*ticket.answer,) == limits:
                inputs = self._inputs.rescaled(self, x, y, ticket.y_pred, ticket.inputs)
                tickets[serial] = msgspec.structs.replace(ticket, inputs=inputs)
        covered = intake.observe_against(tickets, id, y, now, does)
        if covered is not None and scored:
            self._inputs.learn(self, x, y, next(iter(scored.values())).y_pred)
        return covered


def _arguments(case: Case) -> Params:
    return {"y_pred": case.y_pred, "group": case.group, "context": case.context, **case.inputs}
