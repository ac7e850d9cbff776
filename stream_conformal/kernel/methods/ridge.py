"""A ridge regression that forgets, solved by one Gauss-Seidel sweep a label."""

import numpy as np

from ...jit import inlined
from ...jit.pointers import Pointer, Record
from ..layout.base import FLOAT, record
from .numbers import clip

_PENALTY = 40.0
_MEMORY = 1000.0  # labels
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
def add(
    fit: Record, features: Pointer, target: float, error: float, unit: float, share: float
) -> None:
    """Count a row as `share` of a label, dividing `features` in place by a usual error."""
    size, inverse, leverage = len(fit.coefficients), 1 / unit, 0.0
    for row in range(size):
        features[row] = clip(features[row] * inverse, 1e9)
        leverage += features[row] ** 2
    target = clip(target * inverse, 1e9)
    weight = share / (max(1.0, abs(error) * inverse / _HUBER) + _LEVERAGE * leverage)
    kept = 1 - share / _MEMORY
    for row in range(size):
        weighted = weight * features[row]
        fit.moments[row] = kept * fit.moments[row] + weighted * target
        for column in range(size):
            fit.gram[row, column] = kept * fit.gram[row, column] + weighted * features[column]


@inlined
def sweep(fit: Record, prior: Pointer, trust: float) -> None:
    """Move the coefficients towards the solution that is shrunk to `trust` times `prior`."""
    size = len(fit.coefficients)
    for row in range(size):
        gradient = fit.moments[row] + _PENALTY * (trust * prior[row] - fit.coefficients[row])
        for column in range(size):
            gradient -= fit.gram[row, column] * fit.coefficients[column]
        fit.coefficients[row] += gradient * (1 / (fit.gram[row, row] + _PENALTY))
