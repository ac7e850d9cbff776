"""Scores for classifiers, and the rule that turns them into a set."""

import abc
import dataclasses
from typing import Any, ClassVar

import numpy as np

from ..jit import compiled, entry, inlined
from ..support import checks

MAX_CLASSES = 10_000

PROBABILITY_SLACK = 1e-6
"""How far past 1 a probability may round."""


class LabelScore(abc.ABC):
    """How badly each label agrees with predicted probabilities. Subclass it to add your own."""

    directed: ClassVar[bool] = False
    tails: ClassVar[int] = 1

    @property
    def name(self) -> str:
        return type(self).__name__.lower()

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(type(self))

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
    """The total probability of labels at least as likely (Romano, Sesia and Candes, 2020)."""

    def scores(self, probabilities: np.ndarray) -> np.ndarray:
        return _accumulate(probabilities, 0.0, 0)


@dataclasses.dataclass(frozen=True)
class RAPS(LabelScore):
    """APS plus `penalty` for each place past the first `free` (Angelopoulos et al., 2021)."""

    penalty: float = 0.01
    free: int = 1

    def __post_init__(self) -> None:
        if checks.finite(self.penalty, "penalty") < 0:
            raise ValueError(f"penalty must not be negative, got {self.penalty!r}")
        checks.whole(self.free, "free", least=0)

    def scores(self, probabilities: np.ndarray) -> np.ndarray:
        return _accumulate(probabilities, self.penalty, self.free)


def _accumulate(probabilities: np.ndarray, penalty: float, free: int) -> np.ndarray:
    probabilities = np.ascontiguousarray(probabilities, dtype=float)
    scores = np.empty_like(probabilities)
    compiled(_cumulative_mass)(probabilities, np.argsort(probabilities), penalty, free, scores)
    return scores


@entry("void(given(f8, 2), given(i8, 2), f8, i8, f8[:, ::1])")
def _cumulative_mass(
    probabilities: np.ndarray, order: np.ndarray, penalty: float, free: int, scores: np.ndarray
) -> None:
    rows, labels = probabilities.shape
    for row in range(rows):
        # Summing from the largest down makes the rounding independent of the columns' order.
        mass, place = 0.0, 0
        for column in range(labels - 1, -1, -1):
            label = order[row, column]
            mass += probabilities[row, label]
            if probabilities[row, label] > 0:
                place += 1
                scores[row, label] = min(mass, 1.0) + penalty * max(0, place - free)
            else:
                scores[row, label] = 1.0 + penalty * max(0, place + 1 - free)
        for column in range(1, labels):
            label, less_likely = order[row, column], order[row, column - 1]
            if probabilities[row, label] == probabilities[row, less_likely]:
                scores[row, label] = scores[row, less_likely]


@inlined
def choose(
    probabilities: Any, scores: Any, thresholds: Any, allow_empty: bool, members: Any
) -> int:
    """Write the columns of the set's labels at the start of `members`, and return their number.

    A NaN probability marks a label that the model left out, which is never listed.
    """
    size = 0
    for label in range(len(thresholds)):
        probability = probabilities[label]
        members[size] = label  # kept only if the size moves past it, so there is no branch to guess
        size += (probability == probability) & (scores[label] <= thresholds[label])
    if size == 0 and not allow_empty:
        top = 0.0
        for label in range(len(thresholds)):
            if probabilities[label] > top:
                top = probabilities[label]
        for label in range(len(thresholds)):
            members[size] = label
            size += probabilities[label] == top
    return size


LABEL_SCORES: dict[str, LabelScore] = {score.name: score for score in (LAC(), APS(), RAPS())}
