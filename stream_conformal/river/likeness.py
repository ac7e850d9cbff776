"""Pairing labels with predictions whose features are alike but not equal, as behind a scaler.

A *sketch* is one number for a set of features. A scaler changes slowly, so the steps between
labels' sketches repeat the steps between the sketches of their predictions.
"""

import math
import operator
from array import array
from typing import Any

import numpy as np

from .delay import FEW, is_beyond_chance

REVIEW = 32
"""The labels that are compared with the predictions at a time."""

_WEIGHTS = [1 + math.sqrt(2 + place) % 1 for place in range(64)]  # unequal, to tell one-hots apart
_GLANCE = 4  # the first labels, too few to bound an answer, that can show a long delay
_LONG = 8  # a first wait is long at this many times the wait between labels
_LIKELY_PROMPT, _SURELY_PROMPT = 16, 27  # labels of a review; about 10 look prompt by chance
_SLACK = 0.2  # the share of a step by which a scaler may have changed it


def sketch_of(x: dict[Any, Any]) -> float:
    numbers = [value for value in x.values() if isinstance(value, float)]
    return float(sum(map(operator.mul, _WEIGHTS, numbers)))


def _agrees(step: Any, other: Any, usual: float) -> Any:
    return abs(step - other) <= _SLACK * (abs(step) + usual / 2)


class Likeness:
    """Finds a rule that pairs them: labels come in order, or a fixed number of predictions late.

    `sketches` always ends with that of the newest prediction. O(1) amortised a label.
    """

    _unproven = 0  # reviews in a row that showed neither prompt labels nor a rule

    def __init__(self) -> None:
        self.are_late = False
        """Whether labels that match nothing are taken to be for earlier predictions."""
        self._labels: list[tuple[float, int]] = []  # each one's sketch, and the predictions before
        self._misses = self._first_backlog = 0
        self._has_reviewed = self._has_doubt = False
        self._rule: tuple[bool, int] | None = None  # whether in order, and the last label's number
        self._last, self._usual_step = (0.0, 0), 0.0

    @property
    def is_unsure(self) -> bool:
        """Whether labels may be for waiting predictions, and nothing shows if they are or which."""
        return self._unproven > 1

    @property
    def is_idle(self) -> bool:
        """Whether labels have been matching exactly, so that only a miss needs to be noted."""
        return self._has_reviewed and not (self._labels or self.are_late)

    def guess(self, sketch: float, sketches: array[float], made: int) -> int | None:
        """Return the number of a label's prediction, if there is a rule and the label fits it."""
        if self._rule is None:
            return None
        (in_order, last), (last_sketch, last_made) = self._rule, self._last
        number = last + (1 if in_order else made - last_made)
        if not made - len(sketches) <= last < number < made:
            return None
        step = sketches[number - made] - sketches[last - made]
        return number if _agrees(sketch - last_sketch, step, self._usual_step) else None

    def note(
        self, sketch: float, is_miss: bool, backlog: int, sketches: array[float], made: int
    ) -> None:
        """Take in a label. `backlog` is the waiting predictions that no label accounts for."""
        if not made:
            return
        if not (self._labels or self._has_reviewed):
            self._first_backlog = backlog
        if self._rule is not None:
            number = self.guess(sketch, sketches, made)
            self._rule = None if number is None else (self._rule[0], number)
        self._last = sketch, made
        self._labels.append(self._last)
        self._misses += is_miss
        if len(self._labels) < REVIEW:
            if len(self._labels) == _GLANCE and not self._has_reviewed and self._misses > 2:
                self.are_late = self._is_far_behind(backlog, sketches, made)
            return
        self._has_reviewed = True
        is_astray = self._misses > (0 if self.are_late else 0.9 * REVIEW)
        if self._rule is None and is_astray and (backlog > 0 or self.are_late):
            with np.errstate(all="ignore"):  # a feature may be infinite
                self._review(np.array(sketches), made, backlog)
        else:
            self._unproven = 0
        self._labels, self._misses = [], 0

    def _is_far_behind(self, backlog: int, sketches: array[float], made: int) -> bool:
        """Say whether far more predictions came before the first label than between labels."""
        if backlog <= _LONG * (made - self._labels[0][1] + _GLANCE):
            return False
        return not all(
            _agrees(own, sketches[max(at - 1 - made, -len(sketches))], 1.0)
            for own, at in self._labels[-2:]
        )

    def _review(self, past: np.ndarray, made: int, backlog: int) -> None:
        sketches, mades = map(np.array, zip(*self._labels, strict=True))
        steps, newest = np.diff(sketches), mades - 1 - (made - len(past))
        self._usual_step = usual = float(np.sort(abs(steps))[REVIEW * 3 // 4])
        between = int(np.median(np.diff(mades)))  # the predictions from one label to the next
        prompt = _count_prompt(sketches, past, newest)
        self._unproven = self._unproven + 1 if backlog > 1 and prompt < _LIKELY_PROMPT else 0
        had_doubt, self._has_doubt = self._has_doubt, False
        if prompt >= _SURELY_PROMPT:
            self.are_late = False
            return
        in_order = newest[-1] - np.arange(REVIEW)[::-1]
        for is_in_order, places in (True, in_order), (False, newest):
            if (lag := _only_lag(steps, past, places, usual)) is not None:
                self.are_late = lag >= between
                self._rule = (is_in_order, made - 1 - lag) if self.are_late else None
                return
        if self.are_late:
            self.are_late = backlog > 1 or between == 0
        elif backlog > 1 and prompt < _LIKELY_PROMPT:
            # Prompt labels leave a backlog too if some are lost, but it starts small and grows.
            began_late = self._first_backlog > _LONG * (np.diff(mades).mean() + 1)
            self._has_doubt = bool(usual > sketches.std())  # features that creep would show nothing
            is_doubted = had_doubt and self._has_doubt
            self.are_late = bool(began_late or backlog <= self._first_backlog or is_doubted)


def _count_prompt(sketches: np.ndarray, past: np.ndarray, newest: np.ndarray) -> int:
    """Count the labels that are far nearer to a new prediction than the label before them was."""
    lags = np.arange(FEW + 1)
    recent = past[np.maximum(newest[1:, None] - lags, 0)]
    recent[lags >= np.diff(newest)[:, None]] = math.inf
    own, other = (abs(recent - each[:, None]).min(1) for each in (sketches[1:], sketches[:-1]))
    return int(np.count_nonzero(own < other / 2))


def _only_lag(steps: np.ndarray, past: np.ndarray, places: np.ndarray, usual: float) -> int | None:
    """Return how far before these places the steps repeat, if they do so at just one distance."""
    if (count := int(places[0]) + 1) < 2:
        return None
    votes = np.zeros(count, np.uint8)
    for step, before, after in zip(steps, places, places[1:], strict=False):
        theirs = past[after + 1 - count : after + 1] - past[before + 1 - count : before + 1]
        votes += _agrees(step, theirs, usual).view(np.uint8)
    fits = np.flatnonzero(votes >= len(steps) - 1)
    if len(fits) == 1 and is_beyond_chance(votes, float(votes.mean()), len(steps)):
        return count - 1 - int(fits[0])
    return None
