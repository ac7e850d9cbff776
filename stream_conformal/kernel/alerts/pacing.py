"""When a block may close. In a fast stream blocks grow, so that alerts judge minutes of traffic.

Without times, the time is NaN. Every comparison with it is false, so nothing is held back.
"""

import math

from ...jit import inlined
from ...jit.pointers import Record
from .numbers import greater, lesser

SECOND = 1e6
STRETCH = 1e-3  # on average a block lasts at least this share of the stream's age,
LONGEST_BLOCK = 60 * SECOND  # up to this long
FULLEST_BLOCK = 2**17  # a block closes at this many events, in case the clock has stopped
BANKED = 86_400 * SECOND  # up to this much idle time is saved up, so a batch need not wait
PATIENCE = 5.0  # a rule that counts events must also wait as long as this many blocks take


@inlined
def now(core: Record) -> float:
    alerts, time = core.alerts, core.clock
    if time == -math.inf:
        return math.nan
    if not alerts.timed or time < alerts.born:  # the clock has started, or has been set back
        alerts.timed = 1
        alerts.born = alerts.halved_at = alerts.errors.clock = alerts.shifts.clock = time
    return time


@inlined
def _block_time(alerts: Record, time: float) -> float:
    return lesser((time - alerts.born) * STRETCH, LONGEST_BLOCK)


@inlined
def may_close(alerts: Record, panel: Record, time: float) -> bool:
    """Say whether enough time has passed for one more block, and if so use that time up."""
    spent = panel.clock + _block_time(alerts, time)
    if panel.clock - BANKED < time < spent and panel.count < FULLEST_BLOCK:
        return False
    panel.clock = lesser(greater(spent, time - BANKED), time)
    return True


@inlined
def too_soon(alerts: Record, since: float, time: float, blocks: float) -> bool:
    """Say whether fewer than `blocks` could have closed `since` then, with no idle time saved."""
    span = blocks * _block_time(alerts, time)
    idle = time - greater(alerts.errors.clock, alerts.shifts.clock)
    return 0 <= time - since < span and idle < span
