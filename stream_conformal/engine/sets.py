"""Issuing and judging label sets, one event at a time."""

from collections.abc import Collection, Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from ..formulas.calibrator import Calibrator
from ..formulas.label_scores import MAX_CLASSES, PROBABILITY_SLACK, LabelScore, choose
from ..kernel import ids
from ..kernel.lane import as_outcome
from ..kernel.layout.lane import STATES
from ..results.records import LabelSet
from ..support import checks
from ..text.labels import label_of
from .groups import ClassKey
from .state import State
from .tickets import Outcome, SetTicket

OTHER = None
"""Stands for every label that the model left out. No real label is None."""

ByLabel = dict[Hashable, float]
Prediction = tuple[list[Hashable], list[float], list[float]]
"""The labels, their probabilities and their scores. The last two end with an item for `OTHER`."""

_FLOAT_ALONE, _MOST = {float}, 1 + PROBABILITY_SLACK
_STRANGERS_IN_A_ROW = 50


def _probability(label: Hashable, value: Any) -> float:
    probability = checks.number(value, f"the probability of {label!r}")
    if not 0.0 <= probability <= _MOST:
        raise ValueError(f"the probability of {label!r} must be in [0, 1], got {probability!r}")
    return probability


def _by_label(prediction: Prediction) -> ByLabel:
    labels, _, scores = prediction
    return dict(zip([*labels, OTHER], scores))  # noqa: B905, as `strict` is slow


def _class_of(y: Hashable, classes: Collection[Hashable]) -> Hashable:
    """Return the class that `y` spells, as "1" spells 1, or `y` if the model left it out."""
    if y in classes:
        return y
    for label in classes:
        if isinstance(label, str) != isinstance(y, str) and label_of(label) == label_of(y):
            return label
    return y


class Sets:
    compiles = False

    def __init__(self, state: State, score: LabelScore) -> None:
        self._state, self.score = state, score
        self._by_class = state.settings.class_conditional
        self._allow_empty = state.settings.allow_empty
        self._strangers = 0

    def check(self, probabilities: Any, given: Mapping[str, Any]) -> Prediction:
        """Return the probabilities as floats, and their scores, or say which is wrong."""
        if given:
            raise ValueError(f"the {self.score.name} score does not read {next(iter(given))}")
        if not isinstance(probabilities, (dict, Mapping)):
            raise ValueError(
                f"y_pred must map each label to its probability, got {probabilities!r}"
            )
        if len(probabilities) > MAX_CLASSES:
            raise ValueError(f"y_pred passes the limit of {MAX_CLASSES:,} classes")
        if OTHER in probabilities:
            raise ValueError("y_pred has a probability for None, which marks a missing label")
        labels, values = [*probabilities], [*probabilities.values(), 0.0]
        is_sound = {*map(type, values)} == _FLOAT_ALONE and min(values) >= 0.0
        if not (is_sound and (sum(values) <= _MOST or all(value <= _MOST for value in values))):
            values = [*map(_probability, labels, values), 0.0]
        return labels, values, self.score.checked_scores(np.array([values])).tolist()[0]

    def check_label(self, y: Any, prediction: Prediction | None = None) -> Hashable:
        """Return the label, or None if it is missing."""
        if type(y) is str or type(y) is int:
            return y
        checks.hashable(y, "y")
        return None if checks.is_missing(y) else y

    @staticmethod
    def as_numbers(prediction: Prediction, compared: bool = True) -> tuple[float, float]:
        """Return what the kernel compares in place of a prediction, and its top probability."""
        labels, probabilities, _ = prediction
        content = ids.content_of(labels, np.array([probabilities[:-1]])).item() if compared else 0.0
        return content, max(probabilities)

    def label_as_number(self, y: Hashable) -> float:
        """Return what stands for a label in the kernel, and remember its name for the slices."""
        number = ids.number_of_label(y)
        self._state.context.name_class(number, y)
        return float(number)

    def _lane_keys(self, group: Hashable, labels: Iterable[Hashable]) -> dict[Hashable, Hashable]:
        """Name the lane for `OTHER`, and for each label that has a window of its own."""
        if not self._by_class:
            return {OTHER: group}
        named = [*labels, *self._state.groups.classes.get(group, ()), OTHER]
        return {label: ClassKey(group, label) for label in named}

    def _gather(
        self, prediction: Prediction, thresholds: ByLabel, states: dict[Hashable, str]
    ) -> LabelSet:
        labels, probabilities, ordered = prediction
        other, count = thresholds[OTHER], len(labels)
        limits, state, chosen = [other] * count, states[OTHER], [0] * count
        if self._by_class and count:
            limits = [thresholds[label] for label in labels]
            state = max((states[label] for label in labels), key=STATES.index)
        size = choose(probabilities, ordered, limits, self._allow_empty, chosen)
        members = [*map(labels.__getitem__, chosen[:size])]
        if ordered[-1] > other:
            return LabelSet(members, False, (), state)
        scores = _by_label(prediction)
        excluded = {
            label
            for label in scores | thresholds
            if scores.get(label, scores[OTHER]) > thresholds.get(label, other)
        }
        return LabelSet(members, True, excluded.difference(members), state)

    def issue(self, prediction: Prediction, group: Hashable) -> SetTicket:
        state, thresholds, states, memos = self._state, {}, {}, {}
        for label, key in self._lane_keys(group, prediction[0]).items():
            _, _, thresholds[label], states[label] = state.limits(key, 0.0)
            if state.memo:
                memos[label] = state.memo.tobytes()
        return SetTicket(
            group, _by_label(prediction), self._gather(prediction, thresholds, states), memos
        )

    def judge(self, ticket: SetTicket, y: Hashable) -> Outcome:
        group, scores, labels, memos = ticket.group, ticket.scores, ticket.answer, ticket.memos
        y = _class_of(y, scores)
        self._strangers = 0 if y in scores else self._strangers + (len(scores) > 1)
        if self._strangers == _STRANGERS_IN_A_ROW:
            self._state.notices.warn_once(
                f"Label after label, such as {y!r}, is none of the predicted classes, such as "
                f"{next(iter(scores))!r}, so the sets can exclude nothing. Check their spelling."
            )
        groups = self._state.groups
        lane = groups.open_classes(group, [y])[0] if self._by_class else groups.numbers[group]
        memo = memos.get(y, memos[OTHER]) if memos else b""
        score = scores.get(y, scores[OTHER])
        return lane, score, *as_outcome(y in labels, len(labels)), memo

    def _windows(
        self, group: Hashable, labels: Iterable[Hashable]
    ) -> tuple[dict[Hashable, Calibrator], dict[Hashable, str]]:
        windows, states = {}, {}
        for label, key in self._lane_keys(group, labels).items():
            lane, _, _, states[label] = self._state.limits(key, 0.0)
            windows[label] = self._state.windows.calibrator(lane, 1)
        return windows, states

    def levels(
        self, prediction: Prediction, alphas: Iterable[float], group: Hashable
    ) -> list[LabelSet]:
        windows, states = self._windows(group, prediction[0])
        thresholds = (
            {label: window.threshold(alpha) for label, window in windows.items()}
            for alpha in alphas
        )
        return [self._gather(prediction, each, states) for each in thresholds]

    def p_values(
        self, prediction: Prediction, labels: Iterable[Hashable], group: Hashable
    ) -> ByLabel:
        scores, labels = _by_label(prediction), list(labels)
        windows, _ = self._windows(group, labels)
        return {
            label: windows.get(label, windows[OTHER]).p_value(scores.get(label, scores[OTHER]))
            for label in labels
        }

    def p_value(self, prediction: Prediction, y: Any, group: Hashable) -> float:
        if self.check_label(y) is None:
            raise ValueError(f"y must be a label, got {y!r}")
        y = _class_of(y, prediction[0])
        return self.p_values(prediction, [y], group)[y]
