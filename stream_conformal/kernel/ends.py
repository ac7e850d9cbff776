"""The ends of an interval: its side, its limits, its rounding and its width."""

import math

from ..jit import inlined
from ..jit.pointers import Record
from . import methods


@inlined
def may_have_emptied(core: Record) -> bool:
    """Say whether a timed window would be empty if the leap that the clock doubts were real."""
    return core.pace.leap >= core.span


@inlined
def facing(core: Record, residual: float) -> float:
    """Return a residual as methods and windows take it: negated, for a lower bound alone."""
    return -residual if core.side < 0 else residual


@inlined
def accepted(core: Record, lane: Record, zero: float) -> tuple[float, float]:
    """Return the lowest and highest residual that a prepared lane accepts."""
    low, high = methods.limits(core, lane, facing(core, zero))
    if may_have_emptied(core):
        return -math.inf, math.inf
    if core.side:
        return widen(-math.inf, high) if core.side > 0 else widen(-high, math.inf)
    return (low, high) if core.classifies else widen(low, high)


@inlined
def widen(low: float, high: float) -> tuple[float, float]:
    """Step each end outwards, or rounding would exclude labels whose score equals the threshold."""
    return low - _last_place(low), high + _last_place(high)


@inlined
def _last_place(value: float) -> float:
    # Just over half a unit in the last place, which rounds to a whole one (Rump et al., 2009).
    # It does the work of `math.nextafter`, without the cost of a call.
    return min(abs(value) * (2.0**-53 + 2.0**-105) + 5e-324, 1e300)


@inlined
def within(value: float, y_min: float, y_max: float) -> float:
    return min(max(value, y_min), y_max)


@inlined
def limited(core: Record, lower: float, upper: float) -> tuple[float, float]:
    if not core.is_restricted:
        return lower, upper
    return within(lower, core.y_min, core.y_max), within(upper, core.y_min, core.y_max)


@inlined
def width(core: Record, y: float, lower: float, upper: float) -> float:
    """Return an interval's width, or infinity if it rules out nothing that a label can be.

    That of a lone bound is the distance by which it cleared the label, negative for a miss.
    """
    if not core.is_restricted:
        return upper - lower
    if lower <= core.y_min and upper >= core.y_max:
        return math.inf
    if core.side:
        return upper - y if core.side > 0 else y - lower
    return upper - lower


@inlined
def distance(y: float, lower: float, upper: float) -> float:
    """Return how far a label fell outside."""
    below, above = lower - y, y - upper
    further = below if below > above else above
    return further if further > 0.0 else 0.0


@inlined
def miss(core: Record, y: float, lower: float, upper: float) -> int:
    """Return what a method is told: 1 above the interval, -1 below it and 0 inside.

    No interval can reach a label beyond the limits, so it steers as one at the limit does.
    """
    if core.is_restricted:
        y = within(y, core.y_min, core.y_max)
    return (y > upper) - (y < lower)
