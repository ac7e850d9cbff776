"""Labels that have stopped, or are being lost.

Each prediction adds one to a backlog, and each label pays off a little over its usual share.
"""

from ...jit import inlined
from ...jit.pointers import Record
from . import budget, pacing, runs
from .budget import LOST, STOPPED
from .gauges import UNIT_MEMORY
from .numbers import TINY, greater, lesser
from .pacing import BLOCK

ENOUGH = 0.75  # labels at this share of their usual rate hold the backlog level
FEWEST_LOST = 40.0  # labels; sparse ones leave long gaps by chance
SHARE_MEMORY = 20_000.0  # predictions


@inlined
def judge(core: Record, time: float) -> None:
    alerts, backlog = core.alerts, core.alerts.backlog
    labels = alerts.labels + alerts.outdated - alerts.counted_labels
    alerts.counted_labels += labels
    alerts.share_labels += labels
    alerts.share_predictions += BLOCK
    worth = alerts.share_predictions / (ENOUGH * alerts.share_labels + TINY)
    alerts.gap += BLOCK
    if labels:  # a gap that its labels make good is a batch, and may be expected again
        backlog.longest = greater(backlog.longest, lesser(float(alerts.gap), labels * worth))
        alerts.gap = 0
    if backlog.open:  # no deeper in debt than it was, so that the alert ends soon after a repair
        backlog.length = lesser(backlog.length, backlog.peak)
    backlog.length += BLOCK - labels * worth
    alerts.run_labels += labels
    alerts.run_predictions += BLOCK
    if backlog.length <= 0:
        _clear(core, worth, time)
    elif not backlog.open:
        backlog.peak = greater(backlog.peak, backlog.length)
    if not runs.overruns(alerts, backlog, greater(runs.SHORTEST_RUN, FEWEST_LOST * worth), time):
        return
    if 2 * alerts.gap > backlog.length:
        budget.find(core, STOPPED, 0, float(alerts.gap), 0.0)
    else:
        budget.find(core, LOST, 0, float(alerts.run_labels), float(alerts.run_predictions))


@inlined
def _clear(core: Record, worth: float, time: float) -> None:
    alerts, backlog = core.alerts, core.alerts.backlog
    if backlog.open:
        budget.end(core, STOPPED, 0)
        budget.end(core, LOST, 0)
    backlog.longest = greater(backlog.longest, backlog.peak)
    backlog.length, backlog.peak, backlog.open, backlog.onset = 0.0, 0.0, 0, time
    alerts.run_labels = alerts.run_predictions = 0
    remembered = max(SHARE_MEMORY, FEWEST_LOST * worth, runs.RUN_MEMORY * backlog.longest)
    if alerts.share_predictions > 2 * remembered and not pacing.too_soon(
        alerts, alerts.halved_at, time, UNIT_MEMORY
    ):
        alerts.share_labels *= 0.5
        alerts.share_predictions *= 0.5
        alerts.halved_at = time
