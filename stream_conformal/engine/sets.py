"""Issuing and judging label sets, one event at a time."""

import array
import functools
import itertools
import math
import struct
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from ..formulas.calibrator import RankedScores
from ..formulas.label_scores import LabelScore, choose
from ..jit import compiled, linked
from ..kernel import ids, tickets
from ..kernel import single as events
from ..kernel.intake.outcomes import UNLABELLED
from ..kernel.layout.lane import STATES
from ..kernel.layout.sets import CUSTOM
from ..kernel.sets import single
from ..kernel.sets.answer import as_outcome
from ..kernel.sets.case import CALIBRATED, LANES, MEMBERS, OWN_SCORES, SCORES, THRESHOLDS
from ..kernel.sets.single import DECISION_AT, FEW_CLASSES, OPEN_AT, STATE_AT
from ..kernel.sets.table import CaseTable
from ..kernel.single import UNLOCKED
from ..kernel.store import BLANK
from ..results.records import LabelSet
from ..support import checks
from .cases import Case, Cases, Classes
from .groups import ClassKey
from .state import State
from .tickets import Outcome, SetTicket

OTHER = None
"""Stands for every label that the model left out. No real label is None."""

ByLabel = dict[Hashable, float]

_UNKNOWN_LABELS_IN_A_ROW = 50
_NEVER_MISSING = frozenset({str, int, bool})
_BITS = bytes.maketrans(b"01", b"\0\1")
_BLANKS = itertools.repeat(BLANK)


class Sets:
    compiles = False

    def __init__(self, state: State, score: LabelScore) -> None:
        self._state, self.score = state, score
        settings, store = state.settings, state.store
        self.cases, self.table = Cases(settings), CaseTable(store.core["sets"])
        self.is_custom = store.core["sets"]["formula"] == CUSTOM
        self._reads_table = settings.class_conditional or settings.probabilities
        self._by_class, self._calibrates = settings.class_conditional, settings.probabilities
        self._address, self._lanes = store.address, state.groups.numbers
        self._of_mappings = self.cases.of_mappings
        self._size: Any = store.view("sets", "size")
        self.top: Any = store.view("sets", "top")
        self._decision: Any = store.view("sets", "decision")
        self._unknown_labels = 0

    @functools.cached_property
    def _take(self) -> Any:
        self._state.store.core["take"] = linked(events.take, tickets.take)
        return compiled(single.take)

    def take(self, does: int, y_pred: Any, y: Any, group: Any) -> LabelSet | None:
        """Take an event with no id or time in one compiled call.

        Return None, with nothing changed, if it needs the general path.
        """
        try:
            if type(y_pred) is dict:
                classes, values = self._of_mappings[tuple(y_pred)], y_pred.values()
            else:
                classes, values = self.cases.read(y_pred)  # type: ignore[assignment]
            packed, lane = classes.pack(*values), self._lanes[group]
            column = UNLABELLED if y is None else classes.learnt[y]
        except KeyError, TypeError, OverflowError, struct.error:
            return None
        if (count := classes.count) > FEW_CLASSES:
            return None
        if self._reads_table:
            event = does, group, classes, packed, column
            return self._state.change(self._take_locked, *event)
        numbers, does = id(classes.numbers), does | UNLOCKED
        news, answer = self._take(
            self._address, does, lane, id(packed), numbers, count, classes.is_whole, column
        )
        if news and self._state.catch_up(news):
            return None
        self._unknown_labels = 0
        try:
            return classes.answers[answer]
        except KeyError:
            return self._unpack(classes, answer)

    def offer(self, y_pred: Any, group: Hashable) -> SetTicket | None:
        """Do `check` and `issue` in one compiled call, for classes and a group that are known.

        Return None if it needs those two. The caller holds the lock.
        """
        if type(y_pred) is not dict or (self._by_class and self._state.memo):
            return None
        try:
            classes = self._of_mappings[tuple(y_pred)]
            packed = classes.pack(*y_pred.values())
        except KeyError, TypeError, OverflowError, struct.error:
            return None
        if not 0 < classes.count <= FEW_CLASSES:
            return None
        if (answer := self._take_locked(0, group, classes, packed, UNLABELLED)) is None:
            return None
        memos = self._memos(group, []) if self._state.memo else {}
        return SetTicket(group, self._scores(classes, classes.count), answer, memos)

    def _take_locked(
        self, does: int, group: Hashable, classes: Classes, packed: bytes, column: int
    ) -> LabelSet | None:
        if (lane := self._lanes.get(group)) is None:
            return None
        if self._by_class:
            lanes = self._state.groups.classes.get(group, {})
            found = self._write_lanes(lanes, classes.labels)
            is_new = column != UNLABELLED and found[column] == BLANK
            if is_new or len(found) - found.count(BLANK) < len(lanes):
                return None
        case = id(packed), id(classes.numbers), classes.count, classes.is_whole
        news, code = self._take(self._address, does, lane, *case, column)
        if news and self._state.hear(news):
            return None
        if does:
            self._unknown_labels = 0
        answer = classes.answers[code] if code in classes.answers else self._unpack(classes, code)
        if not self._calibrates:
            return answer
        parts = answer.open, answer.excluded, answer.state, answer.decision
        return LabelSet(answer, *parts, self._calibrated(classes))

    def _unpack(self, classes: Classes, code: int) -> LabelSet:
        labels = classes.labels
        members = {*itertools.compress(labels, f"{code:b}"[::-1].encode().translate(_BITS))}
        is_open, state = bool(code >> OPEN_AT) and not classes.is_whole, code >> STATE_AT & 3
        excluded = set(labels) - members if is_open else ()
        decision = labels[chosen - 1] if (chosen := code % 2**STATE_AT >> DECISION_AT) else None
        self.cases.keep(len(members) + len(excluded))
        classes.answers[code] = LabelSet(members, is_open, excluded, STATES[state], decision)
        return classes.answers[code]

    def _write_lanes(self, lanes: Mapping[Hashable, int], labels: Iterable[Hashable]) -> list[int]:
        found, row = [*map(lanes.get, labels, _BLANKS), BLANK], self.table.integers[LANES]
        row[: len(found)] = array.array(row.format, found)
        return found

    def _calibrated(self, classes: Classes) -> ByLabel:
        found = self.table.floats[CALIBRATED][: classes.count].tolist()
        return dict(zip(classes.labels, found))  # noqa: B905, as `strict` is slow

    def check(self, y_pred: Any, given: Mapping[str, Any]) -> Case:
        if given:
            raise ValueError(f"the {self.score.name} score does not read {next(iter(given))}")
        case = self.cases.check(y_pred)
        if self.is_custom:
            case.scores = self.score.checked_scores(np.array([[*case.probabilities, 0.0]]))[0]
        return case

    def check_label(self, y: Any, case: Case | None = None) -> Hashable:
        """Return the label, or None if it is missing."""
        if type(y) not in _NEVER_MISSING:
            checks.hashable(y, "y")
            if checks.is_missing(y):
                return None
        if case is None:
            if self._state.settings.classes:
                self.cases.check_class(y, (), False)
        elif y not in case.classes.learnt:
            self.cases.check_class(y, case.classes.labels, case.classes.is_whole)
        return y

    @staticmethod
    def as_numbers(case: Case, compared: bool = True) -> tuple[float, float]:
        """Return an answered case's hash, if it will be `compared`, and its top probability."""
        return case.as_numbers if compared else (0.0, case.as_numbers[1])

    def label_as_number(self, y: Hashable) -> float:
        """Return what stands for a label in the kernel, and remember its name for the slices."""
        number = ids.number_of_label(y)
        self._state.context.name_class(number, y)
        return float(number)

    @staticmethod
    def expect_again(case: Case, y: Hashable) -> None:
        """Note that a label has passed its checks, so that `take` can accept it next time."""
        if y not in (classes := case.classes).learnt and y in classes.labels:
            classes.learnt[y] = classes.labels.index(y)

    @functools.cached_property
    def _issue(self) -> Any:
        return compiled(single.issue)

    def _answer(
        self, case: Case, group: Hashable, does: int
    ) -> tuple[ByLabel, list[Hashable], str]:
        """Leave the kernel's answer in the table. Return the scores, the columns and the state.

        The columns also list any other class that has a window, since an open set may exclude it.
        """
        classes, table, groups = case.classes, self.table, self._state.groups
        columns, numbers = [*classes.labels], classes.numbers
        packed = classes.pack(*case.probabilities)
        lanes = groups.classes.get(group, {})
        spelt = columns
        if lanes and lanes.keys() - columns:
            spelt = [groups.class_spelt(group, label) for label in columns]
            others = [*lanes.keys() - spelt]
            columns += others
            spelt += others
            numbers += bytes(8 * len(others))
            packed += struct.pack("d", math.nan) * len(others)
        table.fit(count := len(columns))
        if self._by_class:
            self._write_lanes(lanes, spelt)
        if case.scores is not None:
            padded = case.scores.take(range(count + 1), mode="clip")
            table.floats[OWN_SCORES][: count + 1] = padded.data
        home = groups.numbers.get(group, BLANK)
        event = self._address, does, home, id(packed), id(numbers), count
        news, state, content, top = self._issue(*event)
        while news and self._state.hear(news):
            news, state, content, top = self._issue(*event)
        case.as_numbers = content, top
        return self._scores(classes, count), columns, STATES[state]

    def _scores(self, classes: Classes, columns: int) -> ByLabel:
        found = self.table.floats[SCORES]
        scores = dict(zip(classes.labels, found[: classes.count].tolist()))  # noqa: B905, for speed
        scores[OTHER] = found[columns]
        return scores

    @staticmethod
    def _gather(
        case: Case, scores: ByLabel, columns: list[Hashable], thresholds: Any, chosen: Any
    ) -> tuple[list[Hashable], bool, list[Hashable]]:
        """Return a set's members, whether it is open, and what it excludes if so."""
        members, other = [*map(columns.__getitem__, chosen)], scores[OTHER]
        if case.classes.is_whole or other > thresholds[len(columns)]:
            return members, False, []
        inside, limits = set(members), zip(columns, thresholds, strict=False)
        outside = (label for label, limit in limits if scores.get(label, other) > limit)
        return members, True, [label for label in outside if label not in inside]

    def issue(self, case: Case, group: Hashable, does: int) -> SetTicket:
        scores, columns, state = self._answer(case, group, does)
        table, classes = self.table, case.classes
        chosen, decision = table.integers[MEMBERS][: self._size[0]], self._decision[0]
        answer = LabelSet(
            *self._gather(case, scores, columns, table.floats[THRESHOLDS], chosen),
            state,
            None if decision < 0 else columns[decision],
            self._calibrated(classes) if self._calibrates else None,
        )
        return SetTicket(group, scores, answer, self._memos(group, columns), classes.is_whole)

    def _memos(self, group: Hashable, labels: list[Hashable]) -> dict[Hashable, bytes]:
        state, memos = self._state, {}
        if state.memo and not self._by_class:
            return {OTHER: state.memo.tobytes()}
        for label in (*labels, OTHER) if state.memo else ():
            state.limits(ClassKey(group, label), 0.0)
            memos[label] = state.memo.tobytes()
        return memos

    def judge(self, ticket: SetTicket, y: Hashable) -> Outcome:
        group, scores, labels, memos = ticket.group, ticket.scores, ticket.answer, ticket.memos
        if y not in scores:
            y = self.cases.check_class(y, scores, ticket.is_whole)
        is_listed = y in scores
        self._unknown_labels = 0 if is_listed else self._unknown_labels + (len(scores) > 1)
        if self._unknown_labels == _UNKNOWN_LABELS_IN_A_ROW:
            self._state.notices.warn_once(
                f"Label after label, such as {y!r}, is none of the predicted classes, such as "
                f"{next(iter(scores))!r}, so the sets can exclude nothing. Check their spelling."
            )
        groups = self._state.groups
        if self._by_class and not is_listed:
            y = groups.class_spelt(group, y)
        lane = groups.open_classes(group, [y])[0] if self._by_class else groups.numbers[group]
        memo = memos.get(y, memos[OTHER]) if memos else b""
        score = scores.get(y, scores[OTHER])
        return lane, score, *as_outcome(y in labels, y in scores, len(labels)), memo

    def _window(self, group: Hashable, label: Hashable) -> RankedScores:
        lane = self._state.groups.number_of(ClassKey(group, label) if self._by_class else group)
        return self._state.windows.calibrator(lane, 1)

    def levels(self, case: Case, alphas: Iterable[float], group: Hashable) -> list[LabelSet]:
        scores, columns, state = self._answer(case, group, 0)
        windows = [self._window(group, label) for label in [*columns * self._by_class, OTHER]]
        count, allow_empty, answers = case.classes.count, self._state.settings.allow_empty, []
        for alpha in alphas:
            limits = [window.threshold(alpha) for window in windows]
            limits, chosen = limits if self._by_class else limits * (count + 1), [0] * count
            size = choose(
                case.probabilities, [*scores.values()], limits, count, allow_empty, chosen
            )
            answers.append(
                LabelSet(*self._gather(case, scores, columns, limits, chosen[:size]), state)
            )
        return answers

    def p_values(self, case: Case, group: Hashable, labels: Iterable[Hashable] = ()) -> ByLabel:
        """Return the p-values of these labels, or else of the case's own."""
        scores = self._answer(case, group, 0)[0]
        return {
            label: self._window(group, label).p_value(scores.get(label, scores[OTHER]))
            for label in labels or case.classes.labels
        }

    def p_value(self, case: Case, y: Any, group: Hashable) -> float:
        if self.check_label(y) is None:
            raise ValueError(f"y must be a label, got {y!r}")
        y = self.cases.check_class(y, case.classes.labels, case.classes.is_whole)
        return self.p_values(case, group, [y])[y]
