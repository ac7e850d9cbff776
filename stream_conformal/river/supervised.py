"""What the regressor and the classifier share: scoring each label against what was issued."""

import abc
from collections.abc import Hashable, Iterable
from typing import Any

from ..engine.join import check_id
from ..engine.pending import ANSWERED, Ticket
from . import frames
from .features import Features, fingerprint, snapshot
from .matching import ANSWER
from .wrapper import ConformalWrapper

Params = dict[str, Any]
Row = tuple[Features, Params]

NO_INPUTS: Params = {}
_OURS = ("id", "time", "group")


class SupervisedWrapper(ConformalWrapper):
    """Finds each label's prediction by `id`, or else by its features, or else makes one.

    Of a call's keywords, `id`, `time` and `group` go to the engine, and the rest to the model.
    """

    _latest_id: Hashable = None
    _latest_forms = 0
    _latest_batch: tuple[bytes, int, int] = b"", 0, 0
    """Its fingerprint, the predictions that it left waiting, and the forms asked for."""

    @abc.abstractmethod
    def _issue(
        self, x: Features, group: Hashable, now: float | None, params: Params, y_pred: Any = None
    ) -> tuple[Any, Ticket]:
        """Return the inner model's prediction, or the given one, and its ticket."""

    def _check(self, y: Any, ticket: Ticket) -> None:
        """Refuse a label that has no score under this ticket."""

    def _settle(self, x: Features, y: Any, ticket: Ticket) -> None:
        """Judge a checked label against its ticket."""
        self._engine.rule.learn(ticket, y)

    def _take_inputs(self, params: Params) -> Params:
        """Remove and return the keywords that the score reads."""
        return {}

    def _predict(
        self, x: Features, form: int, params: Params, y_pred: Any = None
    ) -> tuple[Any, Ticket]:
        """Issue a prediction and remember it."""
        engine = self._engine
        id = now = group = None
        if params:
            id = params.pop("id", None)
            if params:
                group, now = (
                    params.pop("group", None),
                    engine.roster.ticks(params.pop("time", None)),
                )
            if type(id) is not int and type(id) is not str and id is not None:
                check_id(id)
        if group is not None or self.group is not None:
            group = self._group_of(x, group)
        roster = engine.roster
        is_new = group not in roster.groups
        if is_new:
            roster.check_room(group, now)
        prediction, ticket = self._issue(x, group, now, params, y_pred)
        if is_new:
            roster.open_groups([group])
        if now is not None:
            engine.outstanding.advance(now)
        if id is None:
            engine.outstanding.add(snapshot(x), ticket, form)
            return prediction, ticket
        if id == self._latest_id and not form & self._latest_forms and id in roster.pending.tickets:
            self._latest_forms |= form
            if form != ANSWER:
                return prediction, ticket
            roster.pending.close(id, None)
        else:
            self._latest_id, self._latest_forms = id, form
        engine.join.keep(id, ticket)
        return prediction, ticket

    def _predict_rows(self, rows: list[Row], form: int, y_preds: Iterable[Any]) -> list[Ticket]:
        """Issue a batch, and remember it unless it is another form of the one just issued."""
        key, (latest_key, waiting, forms) = fingerprint({"rows": rows}), self._latest_batch
        is_repeat = (key, self._waiting()) == (latest_key, waiting) and not form & forms
        tickets = []
        for (x, params), y_pred in zip(rows, y_preds, strict=True):
            if is_repeat:
                group = self._group_of(x, params.get("group"))
                params = {name: v for name, v in params.items() if name not in _OURS}
                tickets.append(self._issue(x, group, None, params, y_pred)[1])
            else:
                tickets.append(self._predict(x, form, params, y_pred)[1])
        self._latest_batch = key, self._waiting(), form | (forms if is_repeat else 0)
        return tickets

    def _waiting(self) -> int:
        return self._engine.outstanding.count() + len(self._engine.roster.pending.tickets)

    def _learn(self, x: Features, y: Any, params: Params) -> None:
        if self._score(x, y, params) and not self.freeze:
            self._wrapped_model.learn_one(x, y, **params)

    def _score(self, x: Features, y: Any, params: Params) -> bool:
        """Give the engine a label, and return False if it is missing."""
        engine = self._engine
        roster, y = engine.roster, engine.rule.check_label(y)
        id = params.pop("id", None)
        if type(id) is not int and type(id) is not str and id is not None:
            check_id(id)
        group, inputs = None, NO_INPUTS
        if params:
            group, inputs = params.pop("group", None), self._take_inputs(params)
            if (now := engine.roster.ticks(params.pop("time", None))) is not None:
                roster.advance(now)
                engine.outstanding.advance(now)
        pending = roster.pending
        if held := pending.tickets.get(id):
            self._check(y, held[1])
            pending.close(id, None if y is None else ANSWERED)
            self._settle(x, y, held[1])
        elif id is not None and (id in pending.closed or id in pending.closed_before):
            engine.join.receive(id, y, None)  # repeated or too late, which the engine counts
        else:
            self._score_by_features(x, y, self._group_of(x, group), inputs)
            if id is not None and y is not None:
                pending.remember(id, ANSWERED)
        return y is not None

    def _score_by_features(self, x: Features, y: Any, group: Hashable, inputs: Params) -> None:
        engine = self._engine
        if ticket := engine.outstanding.claim(snapshot(x), group, y, self._check):
            self._settle(x, y, ticket)
        elif y is None:
            engine.roster.count("skipped", group)
        else:
            self._settle(x, y, self._issue(x, group, None, dict(inputs))[1])
            engine.roster.counts["unmatched"] += 1

    @frames.if_model_has
    def learn_many(self, X: Any, y: Iterable[Any], mini_batch: bool = False, **params: Any) -> None:
        """Call `learn_one` on each row, or on none if a label is bad. A keyword may be a column.

        With `mini_batch`, the rows are scored and then go to the inner model's own `learn_many`,
        which for river's linear models is one gradient step and not one a row.
        """
        rows = self._checked_rows(X, params)
        labels = frames.column(y, "y", len(rows))
        for label in labels:
            self._engine.rule.check_label(label)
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
            self._engine.roster.ticks(keywords.get("time"))
        return rows
