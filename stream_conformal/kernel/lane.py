"""One lane's two moves: issue a range of residuals, and learn from a label."""

import math

from ..jit import inlined, step
from ..jit.pointers import Record, record_at
from . import incident, methods
from .layout import IN_BLOCKS, TRACE
from .memory import release
from .watch import betting, harm
from .window import band, blocks, ring

RECENT = 200
"""The labels over which recent coverage fades by a factor of e."""

TRACE_FLOATS = TRACE.itemsize // 8


@inlined
def prepare(core: Record, lane: Record) -> int:
    """Bring the window and its order statistics up to the clock, and return the lane's state."""
    ring.age(core, lane, core.clock)
    methods.aim(core, lane)
    band.settle(core, lane)
    return incident.review(core, lane)


@inlined
def limits(core: Record, lane: Record, zero: float) -> tuple[float, float]:
    """Return the lowest and highest residual that a prepared lane accepts."""
    low, high = methods.limits(core, lane, zero)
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
def is_covered(y: float, lower: float, upper: float) -> bool:
    return (lower <= y) & (y <= upper)


@inlined
def as_outcome(covered: bool, size: int) -> tuple[float, float, float]:
    """Spell a label set's result as a label and an interval whose width is the set's size."""
    return (0.0 if covered else -1.0), 0.0, float(size)


@inlined
def learn(
    core: Record,
    lane: Record,
    residual: float,
    y: float,
    lower: float,
    upper: float,
    time: float,
    place: int,
) -> None:
    """Learn label `y`, which arrived at `time` for the interval that was issued."""
    ring.age(core, lane, time)
    if lane.incident.broken:
        incident.review(core, lane)
    missed = 1 - is_covered(y, lower, upper)
    ring.update_sizing(core, lane)
    _count(lane, missed, upper - lower)
    if core.places and core.form == IN_BLOCKS:
        band.settle(core, lane)
        score = band.score_of(core, residual)
        place = blocks.place_of(lane.tails[0], score)
        core.ties = blocks.place_of(lane.tails[0], math.nextafter(score, math.inf)) - place
    value = methods.learn(core, lane, residual, missed if y > upper else -missed, place)
    ring.push(core, lane, value if value == value else math.inf, time)
    lane.seen += 1
    lane.used_at = time
    if core.watching:
        harm.update(core, lane, missed, time)
        if betting.update(core, lane, residual, time):
            incident.raise_alarm(core, lane, time)
    if core.trace.size:
        _trace(core, lane, y, lower, upper, time)


@inlined
def _count(lane: Record, missed: int, width: float) -> None:
    figures = lane.figures
    figures.covered += 1 - missed
    if width < math.inf:
        figures.expected += lane.sizing.coverage
        figures.bounded += 1
        figures.total_width += width
    else:
        figures.expected += 1
    figures.recent_covered += (1 - missed - figures.recent_covered) * (1 / RECENT)
    figures.recent_weight += (1 - figures.recent_weight) * (1 / RECENT)


@step
def _trace(core: Record, lane: Record, y: float, lower: float, upper: float, time: float) -> None:
    point = record_at(core.trace.address + 8 * core.trace_offset, TRACE)
    core.trace_offset += TRACE_FLOATS
    if core.trace_offset == core.trace.size:
        core.trace_offset = 0
    point.lane, point.time, point.y = lane.number, time, y
    point.lower, point.upper = lower, upper
    alarmed = core.watching and lane.watch.kept == 0 and lane.watch.fresh == 0
    point.evidence = core.arl if alarmed else lane.watch.evidence
    core.traced += 1


@step
def recalibrate(core: Record, lane: Record) -> None:
    """Start the window, the method and both tests again. The figures stay."""
    band.forget(lane)
    ring.drop_before(core, lane, lane.seen)
    release(lane.method)
    betting.restart(lane.watch)
    harm.restart(lane)
    lane.incident.broken = lane.incident.quiet_until = 0
