"""A run of something that is harmless when short: repeated predictions, or overdue labels."""

from ...jit import inlined
from ...jit.pointers import Record
from ..layout.alerts import BLOCK
from . import pacing
from .numbers import greater
from .pacing import PATIENCE

SHORTEST_RUN = 200.0
RUN_MARGIN = 4.0  # a run is too long at this many times the longest before it
RUN_MEMORY = 32.0  # the longest is forgotten over this many times its own length


@inlined
def overruns(alerts: Record, run: Record, shortest: float, time: float) -> bool:
    """Close a block, and say whether the run has just become too long."""
    run.longest = greater(run.longest - BLOCK / RUN_MEMORY, 0.0)
    if run.open or run.length <= greater(RUN_MARGIN * run.longest, shortest):
        return False
    run.open = not pacing.too_soon(alerts, run.onset, time, PATIENCE)
    return run.open > 0
