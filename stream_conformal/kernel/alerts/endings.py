"""Errors that grow at the end of every group, in a log that is sorted by group.

The gauges take that for a repeating pattern. But each group's last rows are its most recent, so
this rule counts the groups that end badly.
"""

from ...jit import inlined, step
from ...jit.pointers import Record
from ..memory import lane_at
from . import budget, standing, tallies, worst
from .budget import ENDINGS, ERRORS
from .gauges import YOUNG

BY_CHANCE = 0.25  # the share of healthy groups that end badly by chance


@step
def note_new_group(core: Record, home: Record) -> None:
    """Judge the previous group, if its labels came in one unbroken run."""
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
