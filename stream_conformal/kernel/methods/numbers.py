"""Arithmetic that keeps a method's state finite, whatever the labels are."""

import math

from ...jit import inlined

TINY, HUGE = 1e-250, 1e250
"""The range of residuals that a method works with. Sums and ratios within it stay finite."""


@inlined
def clip(value: float, limit: float) -> float:
    """Return the nearest number from `-limit` to `limit`. NaN counts as too large."""
    value = value if value < limit else limit
    return value if value > -limit else -limit


@inlined
def towards(mean: float, value: float, rate: float) -> float:
    """Move a running mean. It snaps to zero, because subnormal numbers are slow."""
    mean += (value - mean) * rate
    return mean if abs(mean) > TINY else 0.0


@inlined
def near_exp(power: float) -> float:
    """Return the exponential cheaply: within 1% from -1.4 to 1.4, and increasing above -8."""
    root = 1 + power * (1 / 8 + power * (1 / 128))
    root *= root
    root *= root
    return root * root


@inlined
def is_picked(count: float, share: float) -> bool:
    """Pick a `share` of all counts. The golden ratio keeps it out of step with any cycle."""
    turn = count * 0.6180339887498949
    return turn - math.floor(turn) < share
