"""A run of something that is harmless when short: repeats, exact hits or overdue labels."""

from ...jit import inlined
from ...jit.pointers import Record
from ..layout.alerts import BLOCK
from . import budget, pacing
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


@inlined
def cut(run: Record) -> None:
    run.longest, run.length = greater(run.longest, run.length), 0.0


@inlined
def judge(core: Record, run: Record, cause: int, shortest: float, time: float) -> None:
    """Close a block of a run that one event can `cut`, and raise, revise or end its finding."""
    if run.length < BLOCK:
        if run.open:
            budget.end(core, cause, 0)
        run.open, run.onset = 0, time
    if overruns(core.alerts, run, shortest, time):
        budget.find(core, cause, 0, run.length, 0.0)
    elif run.open:
        budget.revise(core, cause, 0, run.length, 0.0)
