"""A ridge regression that forgets, solved by Gauss-Seidel sweeps as the labels come."""

import numpy as np

from ...jit import inlined
from ...jit.pointers import Pointer, Record
from ..layout.base import FLOAT, record
from .numbers import clip

PENALTY = 40.0
MEMORY = 1000.0  # labels
_HUBER = 2.0  # an error beyond this many units pulls no harder
_LEVERAGE = 1e-3


def layout(size: int) -> np.dtype:
    """Return the record of a regression on `size` features. All zero is the untrained state."""
    return record(gram=(FLOAT, (size, size)), moments=(FLOAT, size), coefficients=(FLOAT, size))


@inlined
def predict(fit: Record, features: Pointer) -> float:
    total = 0.0
    for index in range(len(fit.coefficients)):
        total += fit.coefficients[index] * features[index]
    return total


@inlined
def standardise(features: Pointer, target: float, error: float, unit: float) -> tuple[float, float]:
    """Divide `features` in place by a usual error. Return the target so divided, and its weight."""
    inverse, leverage = 1 / unit, 0.0
    for row in range(len(features)):
        features[row] = clip(features[row] * inverse, 1e9)
        leverage += features[row] ** 2
    weight = 1 / (max(1.0, abs(error) * inverse / _HUBER) + _LEVERAGE * leverage)
    return clip(target * inverse, 1e9), weight


@inlined
def add(
    fit: Record, features: Pointer, row: tuple[float, float], share: float, memory: float
) -> None:
    """Count a standardised row as `share` of a label."""
    size, target, kept = len(fit.coefficients), row[0], 1 - share / memory
    for first in range(size):
        weighted = share * row[1] * features[first]
        fit.moments[first] = kept * fit.moments[first] + weighted * target
        for second in range(first + 1):
            product = kept * fit.gram[first, second] + weighted * features[second]
            fit.gram[first, second] = fit.gram[second, first] = product


@inlined
def sweep(fit: Record, prior: Pointer, trust: float, penalty: float) -> None:
    """Move the coefficients towards the solution that is shrunk to `trust` times `prior`."""
    size = len(fit.coefficients)
    for row in range(size):
        gradient = fit.moments[row] + penalty * (trust * prior[row] - fit.coefficients[row])
        for column in range(size):
            gradient -= fit.gram[row, column] * fit.coefficients[column]
        fit.coefficients[row] += gradient * (1 / (fit.gram[row, row] + penalty))


@inlined
def copy(fit: Record, source: Record, factor: float) -> None:
    for row in range(len(fit.coefficients)):
        fit.moments[row] = factor * source.moments[row]
        fit.coefficients[row] = factor * source.coefficients[row]
        for column in range(len(fit.coefficients)):
            fit.gram[row, column] = factor * source.gram[row, column]
