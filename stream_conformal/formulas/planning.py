"""What coverage to expect from a window, by the Beta law for independent cases without ties."""

import bisect
import math
from typing import Any

import numpy as np
lazy from scipy.special import betaincinv

from ..support import checks
from .rank import exact_level, rank, scores_needed
from .windows import Fixed, Window


def _beta_quantile(a: Any, b: Any, probability: float) -> Any:
    return np.where(b > 0, betaincinv(a, np.maximum(b, 1e-300), probability), 1.0)


def coverage_quantile(window: int, alpha: float, probability: float) -> float:
    """Return the coverage that a realised window falls below with the given probability."""
    k = rank(window, *exact_level(alpha))
    return float(_beta_quantile(k, window + 1 - k, probability))


def coverage_range(
    window: int, alpha: float = 0.1, *, confidence: float = 0.95
) -> tuple[float, float]:
    """Return the central range that holds one realised window's coverage with `confidence`.

    >>> low, high = coverage_range(1000, 0.1)
    >>> round(low, 3), round(high, 3)
    (0.881, 0.918)
    """
    window = checks.whole(window, "window", least=0)
    exact_level(confidence, "confidence")
    tail = (1 - confidence) / 2
    return coverage_quantile(window, alpha, tail), coverage_quantile(window, alpha, 1 - tail)


def window_for(tolerance: float, alpha: float = 0.1, *, confidence: float = 0.95) -> int:
    """Return a window size whose `coverage_range` lies within `tolerance` of 1 - alpha.

    The rank moves in steps, so the range does not narrow steadily: this size fits and the one
    before it does not, but one a few percent smaller may fit too.

    >>> 3000 < window_for(0.01, 0.1) < 4000
    True
    """
    exact_level(tolerance, "tolerance")

    def fits(size: int) -> bool:
        low, high = coverage_range(size, alpha, confidence=confidence)
        return max(1 - alpha - low, high - (1 - alpha)) <= tolerance

    sizes = range(scores_needed(*exact_level(alpha)), 10**12)
    if not fits(sizes[-1]):
        raise ValueError(f"tolerance {tolerance!r} needs more than {sizes.stop:,} scores")
    return sizes[bisect.bisect_left(sizes, True, key=fits)]


def lasting_scores(window: Window, scores: Any = math.inf) -> Any:
    """Return how many scores every answer shares, out of those held; or infinity for none.

    A fixed window's luck lasts, and widens the `observed_range`. A moving window's averages out.
    """
    return np.minimum(window.size, scores) if isinstance(window, Fixed) else math.inf


def observed_range(
    mean: np.ndarray, scores: np.ndarray, labels: np.ndarray, confidence: float = 0.95
) -> tuple[np.ndarray, np.ndarray]:
    """Return the range of the coverage measured on `labels` cases, from windows of `scores`.

    It is the Beta with the mean and variance of the exact beta-binomial law.
    """
    labels = np.maximum(labels, 1)
    spread = 1 / labels + (1 - 1 / labels) / (scores + 2)
    weight = np.maximum(1 / spread - 1, 1e-3)
    a, b, tail = mean * weight, (1 - mean) * weight, (1 - confidence) / 2
    return _beta_quantile(a, b, tail), _beta_quantile(a, b, 1 - tail)
