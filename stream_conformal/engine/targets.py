"""The levels that an engine has had, so that each past label is judged by the alpha of its day."""

from typing import NamedTuple

import numpy as np


class Target(NamedTuple):
    """An earlier alpha, with the count of labels and the time at which it was replaced."""

    labels: int
    time: float
    alpha: float


def alphas_at(past: list[Target], alpha: float, moments: np.ndarray, timed: bool) -> np.ndarray:
    """Return the alpha of the labels that came just after each time, or count of labels."""
    ends = np.maximum.accumulate([each.time if timed else each.labels for each in past])
    places = np.searchsorted(ends, moments, side="right")
    return np.array([*(each.alpha for each in past), alpha])[places]


def mean_alpha(past: list[Target], alpha: float, labels: int) -> float:
    if not past:
        return alpha
    counts = np.diff([0, *(each.labels for each in past), labels])
    return float(np.average([*(each.alpha for each in past), alpha], weights=counts))
