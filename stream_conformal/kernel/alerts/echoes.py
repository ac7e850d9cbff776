"""Labels that have begun to equal their predictions, as when one is copied from the other.

Coverage then looks perfect, and the intervals shrink to nothing.
"""

from ...jit import inlined
from ...jit.pointers import Record
from . import runs
from .budget import ECHOES

FALLIBLE = 0.25  # a group counts if over this share of its errors so far were not zero


@inlined
def add(alerts: Record, habits: Record, residual: float, y: float) -> None:
    """Take a label, before its group's habits do."""
    if residual != 0:
        if alerts.echoes.length:
            runs.cut(alerts.echoes)
    # Zeros and repeats are easy to get exactly right, as when a shop is shut.
    elif y != 0 and y != habits.y and habits.errors > FALLIBLE * habits.labels:
        alerts.echoes.length += 1


@inlined
def judge(core: Record, time: float) -> None:
    if not core.classifies:
        runs.judge(core, core.alerts.echoes, ECHOES, runs.SHORTEST_RUN, time)
