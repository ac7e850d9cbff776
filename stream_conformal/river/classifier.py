"""Conformal label sets around a river classifier."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any

from river import base
lazy from river import linear_model, preprocessing

from ..formulas.label_scores import LabelScore
from ..formulas.windows import Window
from ..results.records import LabelSet
from . import frames
from .features import Features, snapshot
from .matcher import ANSWER, LEVELS, POINT, PROBABILITIES
from .supervised import Case, Contexts, Params, SupervisedWrapper
from .wrapper import Grouping


def _likeliest(answer: LabelSet) -> Any:
    calibrated = answer.probabilities or {}
    return max(calibrated, key=calibrated.__getitem__)


class ConformalClassifier(SupervisedWrapper, base.Classifier):
    """Adds a set of plausible labels to any river classifier that gives probabilities.

    Each label is scored against the probabilities that were issued for it, found by `id=` or else
    by its features. Coverage of 1 - `alpha` is proved for a frozen model on an exchangeable stream.

    Parameters
    ----------
    classifier
        The model or whole pipeline to wrap.
    alpha
        The share of labels that may fall outside their set.
    window
        The scores to calibrate on.
    score
        `lac`, `aps`, `raps`, or a `LabelScore` of your own.
    freeze
        Whether to stop the inner model from learning.
    group
        The feature, list of features or function of them whose values each get their own window.
    context
        The features by which `engine.slices()` audits coverage, or a function that gives a dict.
    options
        The engine's other options, such as `class_alphas`, `max_error` and `probabilities`.

    Examples
    --------
    >>> from river import datasets, naive_bayes
    >>> model = ConformalClassifier(naive_bayes.GaussianNB(), alpha=0.05)
    >>> for x, y in datasets.Phishing():
    ...     labels = model.predict_set_one(x)
    ...     model.learn_one(x, y)
    >>> model.engine.status().coverage > 0.93
    True
    """

    _latest_sets: Sequence[LabelSet] = ()

    def __init__(
        self,
        classifier: Any,
        *args: Any,
        alpha: float = 0.1,
        window: int | Window = 1000,
        score: str | LabelScore = "lac",
        freeze: bool = False,
        group: Grouping = None,
        context: Contexts = None,
        **options: Any,
    ) -> None:
        self.classifier, self.alpha, self.window, self.score = classifier, alpha, window, score
        self.freeze, self.group, self.context, self.options = freeze, group, context, options
        self._start(args, alpha=alpha, window=window, score=score, **options)
        if not self.engine.settings.classifies:
            name = self.engine.settings.score.name
            raise ValueError(f"the {name} score is for ConformalRegressor")

    @property
    def _wrapped_model(self) -> Any:
        return self.classifier

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"classifier": preprocessing.StandardScaler() | linear_model.LogisticRegression()}

    def predict_set_one(self, x: Features, **params: Any) -> LabelSet:
        """Return the set of labels. `id`, `time` and `group` go to the engine."""
        return self._answer(x, ANSWER, params)[1]

    def predict_proba_one(self, x: Features, **params: Any) -> dict[Any, float]:
        """Return the inner model's probabilities, calibrated if `probabilities=True`."""
        given, answer = self._answer(x, PROBABILITIES, params)
        return given if answer.probabilities is None else dict(answer.probabilities)

    def predict_one(self, x: Features, with_set: bool = False, **params: Any) -> Any:
        """Return the likeliest label, or the set, which a pipeline can reach only this way."""
        if with_set:
            return self._answer(x, ANSWER, params)[1]
        answer = self._answer(x, POINT, params)[1]
        return (
            _likeliest(answer) if answer.probabilities else self.classifier.predict_one(x, **params)
        )

    def learn_one(self, x: Features, y: Any, **params: Any) -> None:
        """Score the label, then let the model learn. A missing label is skipped and counted."""
        intake, matcher = self._link.intake, self._link.matcher
        ticket = None if params else matcher.only_ticket(x, None)
        if (
            ticket is None
            or intake.scorer.check_label(y) is None
            or intake.settle_set(ticket, y) is None  # it has expired
        ):
            self._learn(x, y, params)
            return
        matcher.only = None
        if not self.freeze:
            self.classifier.learn_one(x, y)

    def _answer(self, x: Features, form: int, params: Params) -> tuple[dict[Any, float], LabelSet]:
        """Do `_predict`, in fewer steps where there are no keywords and no context."""
        if params or self.context:
            case, answer = self._predict(x, form, params)
            return case.y_pred, answer
        link, group = self._link, None if self.group is None else self._group_of(x)
        given, ticket = self._probabilities(x, params), link.new_ticket()
        link.matcher.make_room()
        answer = link.intake.hold_set(ticket, given, group)
        link.matcher.add(snapshot(x), group, ticket, form)
        return given, answer

    def predict_levels_one(
        self, x: Features, alphas: Iterable[float], **params: Any
    ) -> dict[float, LabelSet]:
        """Return nested sets for several levels, from the one window."""
        alphas = self._checked_levels(alphas)
        case, _ = self._predict(x, LEVELS, params)
        return self.engine.predict_levels(case.y_pred, alphas=alphas, group=case.group)

    def p_values_one(self, x: Features, **params: Any) -> dict[Hashable, float]:
        """Return each label's conformal p-value. Nothing is learnt or remembered."""
        group = self._group_of(x, params.pop("group", None))
        return self.engine.p_values(self._ask(x, group, params).y_pred, group=group)

    def predict_set_many(self, X: Any, **params: Any) -> list[LabelSet]:
        """Return each row's set. A keyword may be a column."""
        return self._predict_frame(X, ANSWER, params)

    @frames.if_model_has
    def predict_many(self, X: Any, **params: Any) -> Any:
        """Return the likeliest labels."""
        labels = self.classifier.predict_many(X, **self._theirs(params))
        answers = self._predict_frame(X, POINT, params)
        if not all(answer.probabilities for answer in answers) or not answers:
            return labels
        name = getattr(labels, "name", None) or "y"
        return frames.like(X, {name: list(map(_likeliest, answers))})[name]

    @frames.if_model_has
    def predict_proba_many(self, X: Any, **params: Any) -> Any:
        """Return the inner model's probabilities, calibrated if `probabilities=True`."""
        probabilities = self.classifier.predict_proba_many(X, **self._theirs(params))
        rows = [
            answer.probabilities or {} for answer in self._predict_frame(X, PROBABILITIES, params)
        ]
        if not any(rows):
            return probabilities
        classes: Any = dict.fromkeys(*row for row in rows)
        return frames.like(X, {label: [row.get(label, 0.0) for row in rows] for label in classes})

    def _predict_frame(self, X: Any, form: int, params: Params) -> list[LabelSet]:
        # Not from a frame of probabilities, where only pandas keeps the types of the labels.
        rows = self._checked_rows(X, params)
        answers = self._predict_rows(rows, form, [None] * len(rows))
        # Another form of the batch just issued has the sets that were kept, with their own draws.
        if self._latest_batch[2] == form or len(self._latest_sets) != len(answers):
            self._latest_sets = answers
        return list(self._latest_sets)

    def _ask(self, x: Features, group: Hashable, params: Params, y_pred: Any = None) -> Case:
        return Case(self._probabilities(x, params), group)

    def _probabilities(self, x: Features, params: Params) -> dict[Any, float]:
        given = self.classifier.predict_proba_one(x, **params)
        if not given and (named := self.engine.settings.classes):
            return dict.fromkeys(named, 1 / len(named))  # an untrained model favours no class
        return given
