"""What the regressor and the classifier share: scoring each label against what was issued."""

import abc
import functools
import inspect
import math
import numbers
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, Literal, NamedTuple

from ..engine import LABELS, MAX_CONTEXT, NO_INPUTS, PREDICTS, PRIVATE, REVISES, check_id
from . import frames
from .features import Features, fingerprint, snapshot
from .matcher import ANSWER
from .wrapper import ConformalWrapper

Params = dict[str, Any]
Row = tuple[Features, Params]
Contexts = Literal[True] | str | list[str] | Callable[[Features], Mapping[str, Any]] | None

_OURS = ("id", "time", "group")


@functools.cache
def _takes_weight(model: Any) -> bool:
    parameters = inspect.signature(model.learn_one).parameters.values()
    return any(each.name == "w" or each.kind == each.VAR_KEYWORD for each in parameters)


class Case(NamedTuple):
    """One prediction, as the engine takes it."""

    y_pred: Any
    group: Hashable
    inputs: Mapping[str, Any] = NO_INPUTS
    does: int = PREDICTS
    point: float | None = None
    """The model's prediction, where the score reads none but a second model learns from it."""
    context: Mapping[str, Any] | None = None


class SupervisedWrapper(ConformalWrapper):
    """Finds each label's prediction by `id`, or else by its features, or else makes one.

    Of a call's keywords, `id`, `time` and `group` go to the engine, and the rest to the model.
    """

    context: Contexts = None
    _implied_context = False
    """Whether all features are context, where `context` names none."""
    _latest: tuple[Hashable, Hashable] = None, None
    """The id and group of the last prediction that had an id."""
    _latest_forms = 0
    _latest_batch: tuple[bytes, int, int] = b"", 0, 0
    """Its fingerprint, the predictions that it left waiting, and the forms asked for."""

    @abc.abstractmethod
    def _ask(self, x: Features, group: Hashable, params: Params, y_pred: Any = None) -> Case:
        """Return the inner model's prediction, or the given one, with the score's inputs."""

    def _observe(self, x: Features, y: Any, id: Hashable, now: float, does: int) -> bool | None:
        """Hand the engine a checked label."""
        return self._link.intake.observe(id, y, now, does)

    def _take_inputs(self, params: Params) -> Params:
        """Remove and return the keywords that the score reads."""
        return {}

    def _issue(self, case: Case, id: Hashable = None, now: float = math.nan, does: int = 0) -> Any:
        y_pred, group, inputs, own, point, context = case
        event = own | does, y_pred, None, id, group, now, inputs, math.nan, point, context or None
        return self._link.intake.predict(*event)

    def _in_context(self, case: Case, x: Features) -> Case:
        context = self.context or self._implied_context
        if not context:
            return case
        if context is True:
            known: Mapping[str, Any] = self._all_features(x)
        elif callable(context):
            known = context(x)
        else:
            known = {
                name: x.get(name) for name in ([context] if isinstance(context, str) else context)
            }
        return Case(*case[:-1], known)

    @functools.cached_property
    def _columns(self) -> dict[Hashable, str]:
        return {}

    def _all_features(self, x: Features) -> dict[str, Any]:
        """Return the features that are numbers or categories, as far as the engine has room."""
        columns, features = self._columns, x if type(x) is dict else snapshot(x)
        if not features.keys() <= columns.keys():
            for name, value in features.items():
                if name in columns or name is None or not isinstance(value, str | numbers.Real):
                    continue
                if len(columns) == MAX_CONTEXT:
                    self._link.intake.warn_once(
                        f"Only the first {MAX_CONTEXT} features are context."
                    )
                    break
                columns[name] = str(name)
        return {column: features[name] for name, column in columns.items() if name in features}

    def _predict(
        self, x: Features, form: int, params: Params, y_pred: Any = None
    ) -> tuple[Case, Any]:
        """Issue a prediction and remember it. Return it and its answer."""
        link, id = self._link, params.pop("id", None)
        now = link.intake.ticks(params.pop("time", None))
        case = self._ask(x, self._group_of(x, params.pop("group", None)), params, y_pred)
        case = self._in_context(case, x)
        if id is None:
            link.matcher.make_room()
            ticket = link.new_ticket()
            answer = self._issue(case, ticket, now, PRIVATE)
            link.matcher.add(snapshot(x), case.group, ticket, form)
        elif (
            (id, case.group) == self._latest
            and not form & self._latest_forms
            and link.intake.knows(id)
        ):
            answer = self._issue(case, id if form == ANSWER else None, now, REVISES)
            self._latest_forms |= form
        else:
            answer = self._issue(case, id, now)
            self._latest, self._latest_forms = (id, case.group), form
        return case, answer

    def _predict_rows(self, rows: list[Row], form: int, y_preds: Iterable[Any]) -> list[Any]:
        """Answer a batch, and remember it unless it is another form of the one just issued."""
        key, (latest_key, waiting, forms) = fingerprint({"rows": rows}), self._latest_batch
        is_repeat = (key, self._link.n_pending) == (latest_key, waiting) and not form & forms
        answers = []
        for (x, params), y_pred in zip(rows, y_preds, strict=True):
            if is_repeat:
                group = self._group_of(x, params.get("group"))
                params = {name: v for name, v in params.items() if name not in _OURS}
                answers.append(self._issue(self._ask(x, group, params, y_pred), does=REVISES))
            else:
                answers.append(self._predict(x, form, params, y_pred)[1])
        self._latest_batch = key, self._link.n_pending, form | (forms if is_repeat else 0)
        return answers

    def _learn(self, x: Features, y: Any, params: Params) -> None:
        if self._score(x, y, params) and not self.freeze:
            self._wrapped_model.learn_one(x, y, **self._with_weight_if_taken(params))

    def _with_weight_if_taken(self, params: Params) -> Params:
        """Drop a weight that the model cannot take. river passes one to any wrapper."""
        if "w" in params and not _takes_weight(self._wrapped_model.__class__):
            return {name: value for name, value in params.items() if name != "w"}
        return params

    def _score(self, x: Features, y: Any, params: Params) -> bool:
        """Give the engine a label, and return False if it is missing."""
        intake, matcher = self._link.intake, self._link.matcher
        y, id = intake.scorer.check_label(y), params.pop("id", None)
        group, inputs = params.pop("group", None), self._take_inputs(params)
        now = intake.ticks(params.pop("time", None))
        ticket = None
        if id is None or (len(matcher) and not intake.knows(id)):
            group = self._group_of(x, group)
            features = snapshot(x)
            if y is not None and (ticket := matcher.only_ticket(features, group)):
                covered = self._observe(x, y, ticket, now, LABELS | PRIVATE)
                matcher.only = None
                if covered is None:  # it has expired
                    self._score_afresh(x, y, group, inputs, math.nan)
                return True
            ticket = matcher.find(features, group)
        if ticket is None and id is not None:
            intake.state.is_unpaired = False
            self._observe(x, y, id, now, LABELS)
            return y is not None
        if ticket is not None:
            covered = self._observe(x, y, ticket, now, LABELS | PRIVATE)
            now = math.nan
        is_stray, intake.state.is_unpaired = matcher.settle(), matcher.is_unsure
        if is_stray and y is not None:
            intake.count_stray_label()
        elif ticket is None or (covered is None and y is not None):  # it may have just expired
            self._score_afresh(x, y, group, inputs, now)
        return y is not None

    def _score_afresh(
        self, x: Features, y: Any, group: Hashable, inputs: Params, now: float
    ) -> None:
        link = self._link
        ticket = link.new_ticket()
        self._issue(self._in_context(self._ask(x, group, dict(inputs)), x), ticket, now, PRIVATE)
        try:
            self._observe(x, y, ticket, math.nan, LABELS | PRIVATE)
        except ValueError:
            link.intake.withdraw(ticket, False)
            raise
        link.intake.count("unmatched", y is not None)

    @frames.if_model_has
    def learn_many(self, X: Any, y: Iterable[Any], mini_batch: bool = False, **params: Any) -> None:
        """Call `learn_one` on each row, or on none if a label is bad. A keyword may be a column.

        With `mini_batch`, the rows are scored and then go to the inner model's own `learn_many`,
        which for river's linear models is one gradient step and not one a row.
        """
        rows = self._checked_rows(X, params)
        labels = frames.column(y, "y", len(rows))
        for label in labels:
            self._link.intake.scorer.check_label(label)
        if not mini_batch:
            for (x, keywords), label in zip(rows, labels, strict=True):
                self._learn(x, label, keywords)
            return
        known = [self._score(x, label, row) for (x, row), label in zip(rows, labels, strict=True)]
        if any(known) and not self.freeze:
            theirs = {name: frames.where(v, known) for name, v in self._theirs(params).items()}
            self._wrapped_model.learn_many(frames.where(X, known), frames.where(y, known), **theirs)

    def _theirs(self, params: Params) -> Params:
        """Return the keywords that are for the inner model."""
        theirs = {name: v for name, v in params.items() if name not in _OURS}
        self._take_inputs(theirs)
        return theirs

    def _checked_rows(self, X: Any, params: Params) -> list[Row]:
        rows = frames.rows(X, params)
        for x, keywords in rows:
            if keywords.get("id") is not None:
                check_id(keywords["id"])
            self._group_of(x, keywords.get("group"))
            self._link.intake.ticks(keywords.get("time"))
        return rows
