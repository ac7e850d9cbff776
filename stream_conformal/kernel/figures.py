"""A lane's running counts of coverage and width."""

import math

from ..jit import inlined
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
    figures.recent_weight += (1 - figures.recent_weight) * (1 / RECENT)
