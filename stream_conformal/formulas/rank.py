"""The conformal rank, k = ceil((m + 1)(1 - alpha)), computed without rounding error."""

import functools
import math
import numbers
from fractions import Fraction

import numpy as np

from ..jit import inlined

Level = tuple[float, float]
"""A miscoverage level as numerator and denominator."""


def exact_level(alpha: float, name: str = "alpha") -> Level:
    """Return the simple fraction that `alpha` stands for, or `alpha` over 1 if there is none.

    >>> exact_level(1 - 0.9)
    (1.0, 10.0)
    """
    if not (isinstance(alpha, (float, numbers.Real)) and 0 < float(alpha) < 1):
        raise ValueError(f"{name} must be a number strictly between 0 and 1, got {alpha!r}")
    return _simplest(alpha)


@functools.lru_cache(maxsize=256, typed=True)
def _simplest(alpha: float) -> Level:
    rounding = float(np.finfo(type(alpha) if isinstance(alpha, np.floating) else float).eps)
    value = float(alpha)
    for digits in range(1, 7):
        simple = Fraction(value).limit_denominator(10**digits)
        if 0 < simple < 1 and abs(simple - value) <= rounding:
            return float(simple.numerator), float(simple.denominator)
    return value, 1.0


@inlined
def rank(size: int, numerator: float, denominator: float) -> int:
    """Return k for a window of `size` scores. `size + 1` means that no finite bound is valid."""
    # The product of two whole numbers is exact, so the floor cannot land on the wrong side.
    return size + 1 - int((size + 1) * numerator / denominator)


def scores_needed(numerator: float, denominator: float) -> int:
    """Return the smallest window that gives a finite bound."""
    size = max(1, math.ceil(denominator / numerator) - 2)
    while rank(size, numerator, denominator) > size:
        size += max(1, size >> 50)
    return size
