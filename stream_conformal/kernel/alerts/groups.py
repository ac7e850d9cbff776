"""One group that has broken while the rest are well."""

from ...jit import step
from ...jit.pointers import Record
from . import standing, tallies
from .budget import GROUP_ERRORS, GROUP_MISSES
from .gauges import RECOVERED
from .numbers import greater

GROSS_RATE = 0.1  # the share of gross errors that any group is allowed


@step
def judge(core: Record, home: Record, missed: int, gross: bool) -> None:
    """Take a label that was missed, or whose error is gross, or both."""
    alerts, habits = core.alerts, home.habits
    if gross:  # adaptive intervals soon cover a broken group, so its misses would not show it
        alerts.gross += 1
        shared = greater(alerts.gross_rate, GROSS_RATE)
        if tallies.breaks(core, habits.gross, habits.labels, shared):
            standing.add(core, GROUP_ERRORS, home.number, habits.gross, habits.labels)
    shared = greater(alerts.miss_rate, core.alpha)
    if missed and tallies.breaks(core, habits.missed, habits.labels, shared):
        # Do not report the misses if the gross errors have paged, or are about to.
        is_known = gross and habits.gross.evidence > RECOVERED * tallies.bar(alerts)
        if not is_known:
            standing.add(core, GROUP_MISSES, home.number, habits.missed, habits.labels)
