"""The built-in regression scores, by number. A prediction is two floats, `first` and `second`.

They are `y_pred` and the score's input, if it has one, or the two inputs of a score that reads no
`y_pred`.
"""

import math

from ..formulas.scores import CQR, Absolute, Relative, Scaled, Signed
from ..jit import inlined
from ..jit.pointers import Record

IN_PYTHON, ABSOLUTE, SCALED, RELATIVE, QUANTILES = range(5)
FORMULAS: dict[type, int] = {
    Absolute: ABSOLUTE,
    Signed: ABSOLUTE,
    Scaled: SCALED,
    Relative: RELATIVE,
    CQR: QUANTILES,
}
"""Any other score is `IN_PYTHON`, which hands the intake its answers and outcomes ready made."""

_absolute, _absolute_bounds = Absolute.residual, Absolute.bounds
_scaled, _scaled_bounds = Scaled.residual, Scaled.bounds
_relative, _relative_bounds = Relative.residual, Relative.bounds
_quantiles, _quantiles_bounds = CQR.residual, CQR.bounds


@inlined
def apply(
    formula: int, y: float, low: float, high: float, first: float, second: float
) -> tuple[float, tuple[float, float]]:
    """Return the residual of `y`, and the interval whose residuals are from `low` to `high`."""
    if formula == ABSOLUTE:
        return _absolute(y, first, ()), _absolute_bounds(low, high, first, ())
    if formula == SCALED:
        return _scaled(y, first, (second,)), _scaled_bounds(low, high, first, (second,))
    if formula == RELATIVE:
        return _relative(y, first, ()), _relative_bounds(low, high, first, ())
    if formula == QUANTILES:
        ends = first, second
        return _quantiles(y, 0.0, ends), _quantiles_bounds(low, high, 0.0, ends)
    raise ValueError("a built-in score has no branch in kernel/scoring.py")


@inlined
def point(core: Record, first: float, second: float) -> float:
    """Return a prediction as one number. A classifier's `second` is its top probability."""
    if core.formula == QUANTILES:
        return 0.5 * first + 0.5 * second
    return second if core.classifies else first


@inlined
def zero(core: Record, first: float, second: float) -> float:
    """Return the residual of a label of 0, for the methods that set their own limits."""
    if not core.hooks.limits or not core.directed:
        return math.nan
    return apply(core.formula, 0.0, 0.0, 0.0, first, second)[0]
