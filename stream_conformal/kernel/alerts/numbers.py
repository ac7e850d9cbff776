"""Arithmetic that is cheap enough for every event."""

from ...jit import inlined
from ..chance import bits_of

TINY, HUGE = 1e-150, 1e150
"""Values are kept within these, so that no sum or ratio of them is infinite or NaN."""


@inlined
def lesser(a: float, b: float) -> float:
    return a if a < b else b  # cheaper than `min`, which has to handle NaN


@inlined
def greater(a: float, b: float) -> float:
    return a if a > b else b


@inlined
def rough_log2(value: float) -> float:
    """Read a positive float's bits as its log, which is right to within 0.09."""
    return (bits_of(value) - (1023 << 52)) * 2.0**-52
