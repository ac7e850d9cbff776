"""Issuing and judging label sets, one event at a time."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from ..formulas.label_scores import MAX_CLASSES, PROBABILITY_SLACK, LabelScore, choose
from ..kernel.lane import as_outcome
from ..kernel.layout import STATES
from ..results.records import LabelSet
from ..support import checks
from ..text.labels import label_of
from .keys import ClassKey, group_key
from .lane import Lane
from .pending import Ticket
from .roster import Roster

OTHER = None
"""Stands for every label that the model left out. No real label is None."""

_STRANGERS_IN_A_ROW = 50


class Sets:
    """A ticket is (group, score by label, the set, memo by label)."""

    def __init__(self, roster: Roster, score: LabelScore) -> None:
        self.roster, self.score = roster, score
        self._by_class = roster.settings.class_conditional
        self._strangers = 0
        self._allow_empty = roster.settings.allow_empty

    def check(self, probabilities: Any, given: Mapping[str, Any]) -> dict[Hashable, float]:
        """Return the probabilities as floats, or say which is wrong."""
        if given:
            raise ValueError(f"the {self.score.name} score does not read {next(iter(given))}")
        if not isinstance(probabilities, (dict, Mapping)):
            raise ValueError(
                f"y_pred must map each label to its probability, got {probabilities!r}"
            )
        if len(probabilities) > MAX_CLASSES:
            raise ValueError(f"y_pred passes the limit of {MAX_CLASSES:,} classes")
        checked, most = {}, 1 + PROBABILITY_SLACK
        for label, probability in probabilities.items():
            if type(probability) is not float:
                probability = checks.number(probability, f"the probability of {label!r}")
            if not 0.0 <= probability <= most:
                raise ValueError(
                    f"the probability of {label!r} must be in [0, 1], got {probability!r}"
                )
            checked[label] = probability
        if OTHER in checked:
            raise ValueError("y_pred has a probability for None, which marks a missing label")
        return checked

    def _scores(self, probabilities: dict[Hashable, float]) -> dict[Hashable, float]:
        scores = self.score.checked_scores(np.array([[*probabilities.values(), 0.0]]))
        return dict(zip([*probabilities, OTHER], scores[0].tolist(), strict=True))

    def _lanes(self, group: Hashable, labels: Iterable[Hashable]) -> dict[Hashable, Lane]:
        """Return the lane for `OTHER`, and for each label that has a window of its own."""
        if not self._by_class:
            return {OTHER: self.roster.peek(group)}
        named = [*labels, *self.roster.classes.get(group, ()), OTHER]
        return {label: self.roster.peek(ClassKey(group, label)) for label in dict.fromkeys(named)}

    def _gather(
        self,
        probabilities: dict[Hashable, float],
        scores: dict[Hashable, float],
        thresholds: dict[Hashable, float],
        lanes: dict[Hashable, Lane],
    ) -> LabelSet:
        other, count = thresholds[OTHER], len(probabilities)
        limits, state, chosen = [other] * count, lanes[OTHER].state, [0] * count
        if self._by_class and count:
            limits = [thresholds[label] for label in probabilities]
            state = max((lanes[label].state for label in probabilities), key=STATES.index)
        given, labels = [*probabilities.values()], [*probabilities]
        size = choose(given, [*scores.values()], limits, self._allow_empty, chosen)
        members = [labels[column] for column in chosen[:size]]
        if scores[OTHER] > other:
            return LabelSet(members, False, (), state)
        excluded = {
            label
            for label in scores | thresholds
            if scores.get(label, scores[OTHER]) > thresholds.get(label, other)
        }
        return LabelSet(members, True, excluded.difference(members), state)

    def issue(
        self,
        y_pred: Any,
        group: Any,
        given: Mapping[str, Any],
        now: float | None = None,
        y: Any = None,
    ) -> Ticket:
        """Check a prediction and issue its set. With `now`, check `y` and move the clock."""
        probabilities, group = self.check(y_pred, given), group_key(group)
        scores = self._scores(probabilities)
        if now is not None:
            self.check_label(y)
            self.roster.advance(now)
        lanes = self._lanes(group, probabilities)
        thresholds, memos = {}, {}
        for label, lane in lanes.items():
            _, thresholds[label], memo = lane.limits(0.0)
            if memo:
                memos[label] = memo
        return group, scores, self._gather(probabilities, scores, thresholds, lanes), memos

    @staticmethod
    def answer(ticket: Ticket) -> LabelSet:
        return ticket[2]

    def check_label(self, y: Any, ticket: Ticket | None = None) -> Hashable:
        """Return the label, or None if it is missing."""
        checks.hashable(y, "y")
        return None if checks.is_missing(y) else y

    def learn(self, ticket: Ticket, y: Any, due: float | None = None) -> bool | None:
        """Learn a label, now or once the clock passes `due`, and return whether it was covered."""
        group, scores, labels, memos = ticket
        if self.check_label(y) is None:
            self.roster.count("skipped", group)
            return None
        if y in scores:
            self._strangers = 0
        else:
            y = self._recognise(y, scores)
        key = ClassKey(group, y) if self._by_class else group
        lane = self.roster.lanes.get(key) or self.roster.open(key)
        covered = y in labels
        outcome = scores.get(y, scores[OTHER]), *as_outcome(covered, len(labels))
        memo = memos.get(y, memos[OTHER]) if memos else b""
        if due is None:
            lane.learn(*outcome, memo)
        else:
            self.roster.schedule(lane, outcome, memo, due)
        return covered

    def _recognise(self, y: Hashable, scores: dict[Hashable, float]) -> Hashable:
        """Return the class that `y` spells, as "1" spells 1, or `y` if the model left it out."""
        for label in scores:
            if isinstance(label, str) != isinstance(y, str) and label_of(label) == label_of(y):
                return label
        self._strangers += len(scores) > 1
        if self._strangers == _STRANGERS_IN_A_ROW:
            self.roster.warn_once(
                f"Label after label, such as {y!r}, is none of the predicted classes, such as "
                f"{next(iter(scores))!r}, so the sets can exclude nothing. Check their spelling."
            )
        return y

    def levels(
        self, y_pred: Any, alphas: Iterable[float], group: Hashable, given: Mapping[str, Any]
    ) -> list[LabelSet]:
        probabilities = self.check(y_pred, given)
        scores, lanes = self._scores(probabilities), self._lanes(group, probabilities)
        windows = {label: lane.calibrator(1) for label, lane in lanes.items()}
        return [
            self._gather(
                probabilities,
                scores,
                {label: window.threshold(alpha) for label, window in windows.items()},
                lanes,
            )
            for alpha in alphas
        ]

    def p_values(
        self, y_pred: Any, labels: Iterable[Hashable], group: Hashable
    ) -> dict[Hashable, float]:
        scores = self._scores(self.check(y_pred, {}))
        labels = list(labels)
        lanes = self._lanes(group, labels)
        windows = {label: lane.calibrator(1) for label, lane in lanes.items()}
        return {
            label: windows.get(label, windows[OTHER]).p_value(scores.get(label, scores[OTHER]))
            for label in labels
        }

    def p_value(self, y_pred: Any, y: Any, group: Hashable, given: Mapping[str, Any]) -> float:
        self.check(y_pred, given)
        if self.check_label(y) is None:
            raise ValueError(f"y must be a label, got {y!r}")
        return self.p_values(y_pred, [y], group)[y]
