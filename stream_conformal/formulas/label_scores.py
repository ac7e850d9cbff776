"""Scores for classifiers, and the rule that turns them into a set."""

import abc
import dataclasses
from typing import Any, ClassVar

import numpy as np

from ..jit import compiled, entry, inlined
from ..support import checks
from .scores import BaseScore

MAX_CLASSES = 10_000

PROBABILITY_SLACK = 1e-6
"""How far past 1 a probability may round."""

JITTER = 1e-6
"""The range over which a randomised score spreads the labels that have no probability."""


class LabelScore(BaseScore):
    """How badly each label agrees with predicted probabilities. Subclass it to add your own."""

    directed: ClassVar[bool] = False
    tails: ClassVar[int] = 1

    @abc.abstractmethod
    def scores(self, probabilities: np.ndarray) -> np.ndarray:
        """Map an array with a row per case and a column per label to scores of the same shape.

        The result must not depend on the order of the columns, or on how many of them are zero.
        The last column is always zero, and stands for every label that the model left out.
        """

    def checked_scores(self, probabilities: np.ndarray) -> np.ndarray:
        scores = np.asarray(self.scores(probabilities), dtype=float)
        if type(self).__module__ != __name__ and (
            scores.shape != probabilities.shape or np.isnan(scores).any()
        ):
            raise ValueError(f"the {self.name} score must give a number for each probability")
        return scores


@dataclasses.dataclass(frozen=True)
class LAC(LabelScore):
    """1 - p (Sadinle, Lei and Wasserman, 2019): the smallest sets on average."""

    def scores(self, probabilities: np.ndarray) -> np.ndarray:
        return 1.0 - probabilities


@dataclasses.dataclass(frozen=True)
class APS(LabelScore):
    """The probability of likelier labels, plus a random share of the label's own.

    That is Romano, Sesia and Candes (2020). Without `randomised`, and in `scores`, the share is the
    whole and ties count together, which makes larger sets.
    """

    randomised: bool = True

    def __post_init__(self) -> None:
        checks.one_of(self.randomised, "randomised", (True, False))

    def scores(self, probabilities: np.ndarray) -> np.ndarray:
        return _accumulate_rows(probabilities, 0.0, 0)


@dataclasses.dataclass(frozen=True)
class RAPS(LabelScore):
    """APS plus `penalty` for each place past the first `free` (Angelopoulos et al., 2021)."""

    penalty: float = 0.05
    free: int = 1
    randomised: bool = True

    def __post_init__(self) -> None:
        if checks.finite(self.penalty, "penalty") < 0:
            raise ValueError(f"penalty must not be negative, got {self.penalty!r}")
        checks.whole(self.free, "free", least=0)
        checks.one_of(self.randomised, "randomised", (True, False))

    def scores(self, probabilities: np.ndarray) -> np.ndarray:
        return _accumulate_rows(probabilities, self.penalty, self.free)


def _accumulate_rows(probabilities: np.ndarray, penalty: float, free: int) -> np.ndarray:
    probabilities = np.ascontiguousarray(probabilities, dtype=float)
    rows, count = probabilities.shape
    scores, ties, order = np.empty((rows, count + 1)), np.zeros(count), np.empty(count, np.int64)
    compiled(_each_row)(probabilities, ties, order, penalty, free, scores)
    return scores[:, :-1]


@entry("void(given(f8, 2), given(f8), i8[::1], f8, i8, f8[:, ::1])")
def _each_row(
    probabilities: np.ndarray,
    ties: np.ndarray,
    order: np.ndarray,
    penalty: float,
    free: int,
    scores: np.ndarray,
) -> None:
    for row in range(len(probabilities)):
        accumulate(probabilities[row], ties, len(order), order, np.nan, penalty, free, scores[row])


# In what follows, a NaN probability marks a label that the model left out, which is never listed.
# The scores of `count` labels are followed by one that stands for all such labels.


@inlined
def rounding(count: int) -> float:
    """Return how far from 1 the sum of `count` probabilities may be, if rounded to tenths."""
    return min(0.05 * count, 0.25) + PROBABILITY_SLACK


@inlined
def sort_likeliest_first(probabilities: Any, ties: Any, count: int, order: Any) -> int:
    """Write the columns of the listed labels in `order`, and return their number.

    Equal probabilities go by their `ties`, so that the order of the columns never shows.
    """
    listed = 0
    for label in range(count):
        order[listed] = label
        listed += probabilities[label] == probabilities[label]
    gap = 1
    while gap < listed // 9:
        gap = 3 * gap + 1
    while gap:  # Shell's sort, which for a few labels is one pass of insertions
        for start in range(gap, listed):
            label, place = order[start], start
            own, tie = probabilities[label], ties[label]
            while place >= gap:
                ahead = order[place - gap]
                if probabilities[ahead] > own or (
                    probabilities[ahead] == own and ties[ahead] <= tie
                ):
                    break
                order[place] = ahead
                place -= gap
            order[place] = label
        gap //= 3
    return listed


@inlined
def accumulate(
    probabilities: Any,
    ties: Any,
    count: int,
    order: Any,
    share: float,
    penalty: float,
    free: int,
    scores: Any,
) -> None:
    """Write the scores of `APS` or `RAPS`. `share` and `ties` are uniform draws.

    A `share` of NaN asks for the scores that are not randomised.
    """
    listed = sort_likeliest_first(probabilities, ties, count, order)
    is_random = share == share
    share, jitter = (share, JITTER) if is_random else (1.0, 0.0)
    mass, place = 0.0, 0
    while place < listed and probabilities[order[place]] > 0:
        label = order[place]
        place += 1
        own = share * probabilities[label]
        scores[label] = min(mass + own, 1.0) + penalty * max(0, place - free)
        mass += probabilities[label]
    beyond = 1.0 + penalty * max(0, place + 1 - free)
    for later in range(place, listed):
        scores[order[later]] = beyond + jitter * ties[order[later]]
    scores[count] = beyond + jitter
    for label in range(count if listed < count else 0):
        if probabilities[label] != probabilities[label]:
            scores[label] = scores[count]
    for later in range(0 if is_random else place - 1, 0, -1):
        if probabilities[order[later]] == probabilities[order[later - 1]]:
            scores[order[later - 1]] = scores[order[later]]


@inlined
def choose(
    probabilities: Any, scores: Any, thresholds: Any, count: int, allow_empty: bool, members: Any
) -> int:
    """Write the columns of the set's labels at the start of `members`, and return their number."""
    size = 0
    for label in range(count):
        probability = probabilities[label]
        members[size] = label  # overwritten by the next unless it is a member, which saves a branch
        size += (probability == probability) & (scores[label] <= thresholds[label])
    if not allow_empty and size == 0:
        top, least = 0.0, np.inf
        for label in range(count):
            if probabilities[label] > top or (
                probabilities[label] == top and scores[label] < least
            ):
                top, least = probabilities[label], scores[label]
        for label in range(count):
            members[size] = label
            size += (probabilities[label] == top) & (scores[label] == least)
    return size


LABEL_SCORES: dict[str, LabelScore] = {score.name: score for score in (LAC(), APS(), RAPS())}
