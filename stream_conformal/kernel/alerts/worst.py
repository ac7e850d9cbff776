"""Naming the groups that have most to do with a finding about the whole engine."""

import math

from ...jit import inlined, step
from ...jit.pointers import Record
from .. import mail
from ..memory import lane_at, level_of
from . import budget
from .budget import COVERAGE, ERRORS
from .gauges import YOUNG
from .numbers import TINY

NAMED = 3
RECENT = 4096  # events; a group that has been silent for longer has no part in it
LEAST_RISE = 1.25  # times its usual error
LEAST_SHARE = 0.25  # a group with less than this share of the worst one's blame is not named
LEAST_SHIFT = 2.0  # in its own spreads


@inlined
def _blame(core: Record, lane: Record, cause: int) -> float:
    """Return a figure that is positive if the lane has a part in the finding."""
    alerts, habits, figures = core.alerts, lane_at(core, lane.home).habits, lane.figures
    if level_of(core, lane).follows:
        return 0.0
    if cause == COVERAGE:
        is_recent = alerts.labels - habits.labelled_at < RECENT
        return is_recent * (
            figures.recent_weight * (1 - level_of(core, lane).alpha) - figures.recent_covered
        )
    if lane.home != lane.number:
        return 0.0
    if cause == ERRORS:
        return (alerts.labels - habits.labelled_at < RECENT) * (habits.lately - LEAST_RISE)
    if alerts.predictions - habits.predicted_at >= RECENT or habits.moves <= YOUNG:
        return 0.0
    return abs(habits.latest - habits.centre) / (habits.spread + TINY) - LEAST_SHIFT


@step
def name(core: Record, cause: int) -> None:
    """Report the worst few, worst first. O(groups).

    Ties go by salt, since the numbers of lanes depend on how the events were batched.
    """
    last, least = (math.inf, 0), 0.0
    for _ in range(NAMED):
        best, number = (0.0, 0), 0
        for other in range(1, core.lane_count):
            lane = lane_at(core, other)
            rank = _blame(core, lane, cause), lane.salt
            if rank[0] > least and best < rank < last:
                best, number = rank, lane.home
        if not number:
            return
        budget.tell(core, mail.NAMED, cause, number, 0.0, 0.0)
        last, least = best, max(least, best[0] * LEAST_SHARE)
