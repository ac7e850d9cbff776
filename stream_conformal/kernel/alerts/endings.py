"""Groups that come one after another, as in a log sorted by group, and each end with larger errors.

To the gauges that is only a rhythm. But where each group ends is the present, so those are pooled.
"""

from ...jit import inlined, step
from ...jit.pointers import Record
from ..memory import lane_at
from . import budget, standing, tallies, worst
from .budget import ENDINGS, ERRORS
from .gauges import YOUNG

BY_CHANCE = 0.25  # the share of healthy groups whose last errors are as large


@step
def note_new_group(core: Record, home: Record) -> None:
    """Judge the group before this one, if it has had every label since its own first."""
    alerts, endings = core.alerts, core.alerts.endings
    last, labels = lane_at(core, endings.group).habits, alerts.labels - endings.began
    endings.group, endings.began = home.number, alerts.labels
    if labels < 2 * YOUNG or last.labels != labels:
        return
    endings.count += 1
    tally = endings.tally
    if last.lately > worst.LEAST_RISE and tallies.breaks(core, tally, endings.count, BY_CHANCE):
        endings.is_open = 1
        worst.name(core, ERRORS)
        budget.find(core, ENDINGS, 0, float(tally.misses), float(endings.count - tally.began))


@inlined
def review(core: Record) -> None:
    alerts, endings = core.alerts, core.alerts.endings
    tally, is_idle = endings.tally, alerts.labels - endings.began >= standing.IDLE
    if is_idle or not tallies.is_broken(core, tally, endings.count):
        endings.is_open = 0
        budget.end(core, ENDINGS, 0)
    else:
        budget.revise(core, ENDINGS, 0, float(tally.misses), float(endings.count - tally.began))
