"""One group whose labels have stopped while those of the others still come.

It is too small a share for `arrivals` to see. It raises no alert, but the verdict names it.
"""

from ...jit import inlined
from ...jit.pointers import Record
from .arrivals import FEWEST_LOST
from .numbers import greater
from .runs import RUN_MARGIN, RUN_MEMORY
from .standing import IDLE

SETTLED = 32  # the labels that show how long a group may go without one


@inlined
def note_label(habits: Record) -> None:
    gap = habits.gap
    habits.longest_gap, habits.gap = greater(habits.longest_gap - gap * (1 / RUN_MEMORY), gap), 0.0


@inlined
def is_silent(alerts: Record, habits: Record) -> bool:
    if habits.labels < SETTLED or alerts.labels - habits.labelled_at < FEWEST_LOST:
        return False
    # A group that is no longer predicted has been retired, and needs no labels.
    patience = greater(float(IDLE), RUN_MARGIN * alerts.predictions / habits.labels)
    is_in_use = alerts.predictions - habits.predicted_at < patience
    return is_in_use and habits.gap > greater(RUN_MARGIN * habits.longest_gap, FEWEST_LOST)
