"""What an alarm does to a lane, and when the lane is well again."""

from ..jit import inlined, step
from ..jit.pointers import Record
from . import mail
from .layout.core import RESET, TRIM
from .layout.lane import BROKEN, OK, WARMING_UP
from .memory import level_of
from .watch import betting
from .watch.bag import WARM_UP
from .watch.experts import SERIAL
from .window import ring

QUIET_STRETCH = 256
"""The scores without an alarm, after the monitor's warm-up, that end an incident."""


@step
def raise_alarm(core: Record, lane: Record, time: float) -> None:
    notice = mail.new_notice(core, lane)
    notice.time = time
    cut = betting.diagnose(core, lane, notice)
    betting.restart(lane.watch)

    incident = lane.incident
    notice.opens = 1 - incident.broken
    incident.incidents += 1 - incident.broken
    notice.incident = incident.incidents
    incident.alarms += 1
    stretch = QUIET_STRETCH
    if notice.kind == SERIAL:
        stretch = max(stretch, core.size if core.size < 2**62 else lane.ring.count)
    incident.broken, incident.cut = 1, cut
    incident.quiet_until = max(incident.quiet_until, lane.seen + WARM_UP + stretch)

    if core.on_alarm == RESET:
        ring.drop_before(core, lane, lane.seen)
    elif core.on_alarm == TRIM and notice.kind != SERIAL:  # no cut removes dependence
        ring.drop_before(core, lane, cut)


@inlined
def state_with(core: Record, lane: Record, count: int) -> int:
    """Return the lane's state when its window holds only its newest `count` scores."""
    incident = lane.incident
    if incident.broken:
        stale = count > 0 and lane.ring.end - count < incident.cut
        if stale or lane.seen < incident.quiet_until:
            return BROKEN
    if count < level_of(core, lane).scores_needed or (core.watching and lane.watch.kept == 0):
        return WARMING_UP
    return OK


@inlined
def review(core: Record, lane: Record) -> int:
    """Return the lane's state, and close its incident if that has healed."""
    state = state_with(core, lane, lane.ring.count)
    lane.incident.broken = state == BROKEN
    return state
