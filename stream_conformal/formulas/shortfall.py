"""Whether coverage has fallen short by more than chance, and by enough to matter."""

import math
from typing import Any

import numpy as np

from ..jit import inlined

SURPRISE = 9.0
"""If misses are independent, chance gives this much evidence at most once in e**9, about 8,000."""

STRETCH = 1.5
"""A stretch is bad if its miss rate is this many times alpha, or half way from alpha to 1."""


def falls_short(labels: float, missed: float, alpha: float, times: float, tries: int = 1) -> bool:
    """Say whether the miss rate is above `times` alpha, and clearly above alpha itself.

    `tries` is the number of such counts that were looked at. The evidence is Chernoff's.

    >>> falls_short(1000, 200, 0.1, 1.5), falls_short(10, 2, 0.1, 1.5)
    (True, False)
    """
    if labels <= 0 or missed <= labels * tolerated(alpha, times):
        return False
    rate = min(missed / labels, 1 - 1e-12)
    evidence = rate * math.log(rate / alpha) + (1 - rate) * math.log((1 - rate) / (1 - alpha))
    return labels * evidence > SURPRISE + math.log(max(tries, 1))


@inlined
def tolerated(alpha: float, times: float) -> float:
    return min(times * alpha, (1 + alpha) / 2)


def surplus_of(labels: Any, missed: Any, alpha: float) -> Any:
    """Return the misses beyond those that a stretch is allowed, for numbers or arrays."""
    return missed - labels * tolerated(alpha, STRETCH)


def is_bad_run(labels: float, missed: float, alpha: float, among: int) -> bool:
    """Say whether a run falls short, allowing that it is the worst run in `among` periods."""
    return falls_short(labels, missed, alpha, STRETCH, among * (among + 1) // 2)


def bad_stretches(labels: np.ndarray, missed: np.ndarray, alpha: float, most: int) -> list[slice]:
    """Return up to `most` runs of periods that fall short, by most surplus misses. O(most * n).

    >>> bad_stretches(np.full(5, 100), np.array([10, 60, 50, 9, 12]), 0.1, 3)
    [slice(1, 3, None)]
    """
    surplus = surplus_of(labels, missed, alpha)
    found: list[slice] = []
    for _ in range(most):
        totals = np.cumsum(np.append(0.0, surplus))
        end = int(np.argmax(totals - np.minimum.accumulate(totals)))
        run = slice(end - int(np.argmin(totals[end::-1])), end)
        if not is_bad_run(labels[run].sum(), missed[run].sum(), alpha, len(labels)):
            break
        found.append(run)
        surplus[run] = 0.0
        surplus[run.start] = -labels.sum()  # so that no later run crosses this one
    return found
