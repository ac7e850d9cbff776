"""A lane's running counts of coverage and width."""

import math

from ..jit import inlined, step
from ..jit.pointers import Record

RECENT = 200
"""The labels over which recent coverage fades by a factor of e."""


@inlined
def count(lane: Record, missed: int, width: float, expected: float) -> None:
    figures = lane.figures
    figures.covered += 1 - missed
    if width < math.inf:
        figures.expected += expected
        figures.bounded += 1
        figures.total_width += width
    else:
        figures.expected += 1


@inlined
def fade(lane: Record, missed: int) -> None:
    figures = lane.figures
    figures.recent_covered += (1 - missed - figures.recent_covered) * (1 / RECENT)
    if lane.seen % 1024 == 0:
        _end_fading(figures)
    figures.recent_weight += (1 - figures.recent_weight) * (1 / RECENT)


@step
def _end_fading(figures: Record) -> None:
    """Keep a long run of misses from reaching subnormal numbers, which are slow to multiply."""
    if figures.recent_covered < 1e-280:
        figures.recent_covered = 0.0
