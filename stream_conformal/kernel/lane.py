"""What a lane does: issue a range of residuals, and learn from a label."""

import math

from ..formulas.scores import is_covered
from ..jit import inlined, step
from ..jit.pointers import Record, record_at
from . import alerts, ends, figures, followers, history, incident, mail, methods, slices
from .layout.lane import WARMING_UP
from .layout.mail import TRACE
from .memory import address_in, lane_at, level_of, release
from .watch import betting, harm
from .window import band, ring

TRACE_FLOATS = TRACE.itemsize // 8


UNSETTLED = -1


@inlined
def prepare(core: Record, lane: Record) -> int:
    """Bring the window and its order statistics up to the clock, and return the lane's state.

    That is `UNSETTLED` if Python has to read a threshold from a SortedList first.
    """
    ring.age(core, lane, core.clock)
    methods.aim(core, lane)
    settled = band.settle(core, lane)
    if lane.follower:
        settled &= followers.prepare(core, lane)
    if not settled:
        return UNSETTLED
    state = incident.review(core, lane)
    return max(state, WARMING_UP) if ends.may_have_emptied(core) else state


@inlined
def limits(
    core: Record, lane: Record, zero: float, prediction: tuple[float, float]
) -> tuple[float, float]:
    """Return the lowest and highest residual that a prepared lane accepts, and fill the memo."""
    accepted = ends.accepted(core, lane, zero)
    if lane.follower:
        followers.issue(core, lane, zero, accepted, prediction)
    return accepted


@inlined
def learn(
    core: Record, lane: Record, residual: float, outcome: tuple[float, float, float], tells: bool
) -> None:
    """Learn a label, which has just arrived for the interval that was issued.

    `tells` is False if the interval was issued under an earlier alpha, so a miss is no evidence.
    """
    y, lower, upper = outcome
    time, home = core.clock, lane_at(core, lane.home)
    ring.age(core, lane, time)
    if lane.incident.broken:
        incident.review(core, lane)
    ring.update_sizing(core, lane)
    missed = _count(core, lane, home, outcome, lane.sizing.coverage, tells)
    faced = ends.facing(core, residual)
    place = band.place_of(core, lane, faced) if core.places else 0
    value = methods.learn(core, lane, faced, ends.miss(core, y, lower, upper), place)
    value = value if value == value else math.inf
    if lane.follower:
        followers.learn(core, lane, faced, value, y, True)
    ring.push(core, lane, value, time)
    _conclude(core, lane, home, residual, outcome, missed, tells, core.watching)


@inlined
def learn_slid(
    core: Record, lane: Record, residual: float, outcome: tuple[float, float, float], watches: int
) -> None:
    """Learn a label whose residual `sliding.slide` has already put in the window."""
    missed = _count(core, lane, lane, outcome, lane.sizing.coverage, True)
    lane.ring.end = lane.seen + 1
    _conclude(core, lane, lane, residual, outcome, missed, True, watches)


@inlined
def _conclude(
    core: Record,
    lane: Record,
    home: Record,
    residual: float,
    outcome: tuple[float, float, float],
    missed: int,
    tells: bool,
    watches: int,
) -> None:
    """Give a label that is in the window to the tests, the alerts, the slices and the trace."""
    time, (y, lower, upper) = core.clock, outcome
    lane.seen += 1
    lane.used_at = time
    if watches:
        if tells:
            harm.update(core, lane, missed, time)
        if betting.update(core, lane, residual, time):
            incident.raise_alarm(core, lane, time)
        alerts.note_label(core, home, residual, y, missed * tells)
    if tells:
        slices.count(core, missed, True)
    if core.trace.size:
        alarmed = core.watching and lane.watch.kept == 0 and lane.watch.fresh == 0
        _trace(core, lane, y, lower, upper, core.arl if alarmed else lane.watch.evidence)


@step
def count_outdated(
    core: Record, lane: Record, outcome: tuple[float, float, float], tells: bool
) -> None:
    """Put a label in the figures only: its error is that of the model before a recalibration."""
    home, (y, lower, upper) = lane_at(core, lane.home), outcome
    missed = _count(core, lane, home, outcome, 1 - level_of(core, lane).alpha, tells)
    if lane.follower:
        followers.learn(core, lane, 0.0, 0.0, y, False)
    if tells:
        slices.count(core, missed, False)
    lane.figures.outdated += 1
    core.alerts.outdated += 1
    alerts.silence.note_label(home.habits)
    lane.used_at = core.clock
    if core.trace.size:
        _trace(core, lane, y, lower, upper, lane.watch.evidence)


@inlined
def _count(
    core: Record,
    lane: Record,
    home: Record,
    outcome: tuple[float, float, float],
    expected: float,
    tells: bool,
) -> int:
    """Put a label in the figures and the history, and return whether it was missed."""
    y, lower, upper = outcome
    missed, width = 1 - is_covered(y, lower, upper), ends.width(core, y, lower, upper)
    figures.count(lane, missed, width, expected)
    history.note(core, home, lane.harm.harmed, missed, width, ends.distance(y, lower, upper))
    if tells:
        figures.fade(lane, missed)
    else:
        core.history.handover.labels, core.history.handover.time = core.history.labels, core.clock
    if core.is_restricted and not is_covered(y, core.y_min, core.y_max):
        _report_outside_limits(core, y)
    return missed


@step
def _report_outside_limits(core: Record, y: float) -> None:
    core.counts.outside_limits += 1
    if core.counts.outside_limits == 1:
        mail.remark(core, mail.OUTSIDE_LIMITS, y)


@step
def _trace(
    core: Record, lane: Record, y: float, lower: float, upper: float, evidence: float
) -> None:
    point = record_at(address_in(core.trace, core.trace_offset, TRACE_FLOATS), TRACE)
    core.trace_offset += TRACE_FLOATS
    if core.trace_offset == core.trace.size:
        core.trace_offset = 0
    point.lane, point.time, point.y = lane.number, core.clock, y
    point.lower, point.upper, point.evidence = lower, upper, evidence
    core.traced += 1


@step
def recalibrate(core: Record, lane: Record) -> None:
    """Start the window, the method and both tests again. The figures stay."""
    lane.fresh_from = core.join.serial
    band.forget(lane)
    ring.drop_before(core, lane, lane.seen)
    release(lane.method)
    betting.restart(lane.watch)
    harm.restart(lane)
    lane.incident.broken = lane.incident.quiet_until = 0
