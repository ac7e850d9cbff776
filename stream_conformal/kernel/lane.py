"""One lane's two moves: issue a range of residuals, and learn from a label."""

import math

from ..formulas.scores import is_covered
from ..jit import inlined, step
from ..jit.pointers import Record, record_at
from . import alerts, history, incident, methods, slices
from .layout import TRACE, WARMING_UP
from .memory import address_in, release
from .watch import betting, harm
from .window import band, ring

RECENT = 200
"""The labels over which recent coverage fades by a factor of e."""

TRACE_FLOATS = TRACE.itemsize // 8


UNSETTLED = -1


@inlined
def prepare(core: Record, lane: Record) -> int:
    """Bring the window and its order statistics up to the clock, and return the lane's state.

    That is `UNSETTLED` if Python has to read a threshold from a SortedList first.
    """
    ring.age(core, lane, core.clock)
    methods.aim(core, lane)
    if not band.settle(core, lane):
        return UNSETTLED
    state = incident.review(core, lane)
    return max(state, WARMING_UP) if _may_have_emptied(core) else state


@inlined
def _may_have_emptied(core: Record) -> bool:
    """Say whether a timed window would be empty if the leap that the clock doubts were real."""
    return core.pace.leap >= core.span


@inlined
def limits(core: Record, lane: Record, zero: float) -> tuple[float, float]:
    """Return the lowest and highest residual that a prepared lane accepts."""
    low, high = methods.limits(core, lane, zero)
    if _may_have_emptied(core):
        return -math.inf, math.inf
    return (low, high) if core.classifies else widen(low, high)


@inlined
def widen(low: float, high: float) -> tuple[float, float]:
    """Step each end outwards, or rounding would exclude labels whose score equals the threshold."""
    return low - _last_place(low), high + _last_place(high)


@inlined
def _last_place(value: float) -> float:
    # Just over half a unit in the last place, which rounds to a whole one (Rump et al., 2009).
    # It does the work of `math.nextafter`, whose call would take a fifth of a batch's time.
    return min(abs(value) * (2.0**-53 + 2.0**-105) + 5e-324, 1e300)


@inlined
def as_outcome(covered: bool, size: int) -> tuple[float, float, float]:
    """Spell a label set's result as a label and an interval whose width is the set's size."""
    return (0.0 if covered else -1.0), 0.0, float(size)


@inlined
def learn(
    core: Record, lane: Record, residual: float, y: float, lower: float, upper: float
) -> None:
    """Learn label `y`, which has just arrived for the interval that was issued."""
    time = core.clock
    ring.age(core, lane, time)
    if lane.incident.broken:
        incident.review(core, lane)
    missed = 1 - is_covered(y, lower, upper)
    ring.update_sizing(core, lane)
    _count(lane, missed, upper - lower, lane.sizing.coverage)
    place = band.place_of(core, lane, residual) if core.places else 0
    value = methods.learn(core, lane, residual, missed if y > upper else -missed, place)
    ring.push(core, lane, value if value == value else math.inf, time)
    history.note(core, lane, missed, y, lower, upper)
    lane.seen += 1
    lane.used_at = time
    if core.watching:
        harm.update(core, lane, missed, time)
        if betting.update(core, lane, residual, time):
            incident.raise_alarm(core, lane, time)
        alerts.note_label(core, lane, residual, y, missed)
    slices.count(core, missed, True)
    if core.trace.size:
        alarmed = core.watching and lane.watch.kept == 0 and lane.watch.fresh == 0
        _trace(core, lane, y, lower, upper, core.arl if alarmed else lane.watch.evidence)


@step
def count_outdated(core: Record, lane: Record, y: float, lower: float, upper: float) -> None:
    """Put a label in the figures only: its error is that of the model before a recalibration."""
    missed = 1 - is_covered(y, lower, upper)
    _count(lane, missed, upper - lower, 1 - core.alpha)
    history.note(core, lane, missed, y, lower, upper)
    slices.count(core, missed, False)
    lane.figures.outdated += 1
    core.alerts.outdated += 1
    lane.used_at = core.clock
    if core.trace.size:
        _trace(core, lane, y, lower, upper, lane.watch.evidence)


@inlined
def _count(lane: Record, missed: int, width: float, expected: float) -> None:
    figures = lane.figures
    figures.covered += 1 - missed
    if width < math.inf:
        figures.expected += expected
        figures.bounded += 1
        figures.total_width += width
    else:
        figures.expected += 1
    figures.recent_covered += (1 - missed - figures.recent_covered) * (1 / RECENT)
    figures.recent_weight += (1 - figures.recent_weight) * (1 / RECENT)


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
