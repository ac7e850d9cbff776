"""The ways into compiled code for one event. Those that return a count have left that much mail."""

import numpy as np

from ..jit import entry, locates, step
from ..jit.pointers import Record, move, pointer_at, shifted
from . import incident, mail, methods, queue
from . import lane as lanes
from .layout import CORE, IN_SORTED_LIST
from .memory import core_at, floats, lane_at, resize
from .watch import betting
from .window import band, ring

_EXPIRED_AT_ONCE = 10


@locates(CORE)
def _open(address: int) -> int:
    core = core_at(address)
    core.form, core.mail_count = IN_SORTED_LIST, 0
    return address


@step
def _report(core: Record, lane: Record) -> int:
    state = lanes.prepare(core, lane)
    if state != lane.state:
        lane.state = state
        mail.post(core, mail.STATE, float(state))
    if core.notice_count:
        mail.post(core, mail.NOTICES, 0.0)
    return core.mail_count


@entry("i8(i8, i8, b1)")
def prepare(address: int, number: int, afresh: bool) -> int:
    """Catch up with the clock. `afresh` says that Python knows nothing of this lane yet.

    If more scores have expired than the mail can carry, it drops some and returns `~count`.
    """
    core = _open(address)
    lane = lane_at(core, number)
    if afresh:
        band.forget(lane)
        lane.state = -1
    elif ring.count_expired(core, lane, core.clock, _EXPIRED_AT_ONCE + 1) > _EXPIRED_AT_ONCE:
        ring.drop(core, lane, _EXPIRED_AT_ONCE)
        return ~core.mail_count
    return _report(core, lane)


@entry("i8(i8, i8, f8, f8, f8, f8, i8)")
def learn(
    address: int, number: int, residual: float, y: float, lower: float, upper: float, place: int
) -> int:
    """Learn a label. The usual mail, a new index for the upper tail, comes back as `~index`."""
    core = _open(address)
    lane = lane_at(core, number)
    lanes.learn(core, lane, residual, y, lower, upper, core.clock, place)
    count = _report(core, lane)
    return -1 - int(core.mail[1]) if count == 1 and core.mail[0] == mail.PICK else count


@entry("UniTuple(f8, 2)(i8, i8, f8, f8, f8)")
def limits(
    address: int, number: int, upper_tail: float, lower_tail: float, zero: float
) -> tuple[float, float]:
    """Return the residuals to accept, given the order statistics that the SortedLists hold."""
    core = _open(address)
    lane = lane_at(core, number)
    lane.tails[0].value, lane.tails[1].value = upper_tail, lower_tail
    return lanes.limits(core, lane, zero)


@entry("UniTuple(f8, 3)(i8, i8, f8)")
def frame(address: int, number: int, zero: float) -> tuple[float, float, float]:
    core = _open(address)
    lane = lane_at(core, number)
    return methods.frame(core, lane, zero)


@entry("void(i8, i8, f8, f8, f8, f8, f8)")
def schedule(
    address: int, number: int, residual: float, y: float, lower: float, upper: float, due: float
) -> None:
    core = _open(address)
    lane = lane_at(core, number)
    queue.schedule(core, lane, residual, y, lower, upper, due)


@entry("UniTuple(f8, 6)(i8, f8)")
def take_due(address: int, before: float) -> tuple[float, float, float, float, float, float]:
    """Return the next queued outcome due before the given time. Its lane is -1 if there is none."""
    core = core_at(address)
    if queue.next_due(core) >= before:
        return -1.0, 0.0, 0.0, 0.0, 0.0, 0.0
    kept = queue.take(core)
    return kept[0], kept[1], kept[2], kept[3], kept[4], kept[5]


@entry("void(i8, i8)")
def recalibrate(address: int, number: int) -> None:
    core = _open(address)
    lane = lane_at(core, number)
    lanes.recalibrate(core, lane)


@entry("void(i8, given(i8), i8[::1], i8[::1])")
def survey(address: int, numbers: np.ndarray, sizes: np.ndarray, states: np.ndarray) -> None:
    """Write each lane's window size and state at the present time, changing nothing."""
    core = core_at(address)
    for index in range(len(numbers)):
        lane = lane_at(core, numbers[index])
        sizes[index] = lane.ring.count - ring.count_expired(core, lane, core.clock, lane.ring.count)
        states[index] = incident.state_with(core, lane, sizes[index])


@entry("i8(i8, i8)")
def start_trace(address: int, capacity: int) -> int:
    """Keep at least the last `capacity` labels from now on, and return the first one's number."""
    core = core_at(address)
    if core.trace.size < capacity * lanes.TRACE_FLOATS:
        resize(core.trace, capacity * lanes.TRACE_FLOATS)
        core.trace_start, core.trace_offset = core.traced, 0
    return core.traced


@entry("UniTuple(i8, 2)(i8, i8, f8[::1])")
def read_trace(address: int, cursor: int, points: np.ndarray) -> tuple[int, int]:
    """Copy out the points from `cursor` on that remain. Return their count and the next cursor."""
    core, width = core_at(address), lanes.TRACE_FLOATS
    capacity = core.trace.size // width
    start = max(cursor, core.trace_start, core.traced - min(capacity, len(points) // width))
    wanted, target = (core.traced - start) * width, pointer_at(points.ctypes.data, np.float64)
    newer = min(wanted, core.trace_offset)  # the rest lie at the end of the buffer
    older, source = wanted - newer, floats(core.trace)
    move(target, shifted(source, core.trace.size - older), older)
    move(shifted(target, older), shifted(source, core.trace_offset - newer), newer)
    return core.traced - start, core.traced


@step
def _watch(core: Record, lane: Record, score: float) -> None:
    lane.seen += 1
    if betting.update(core, lane, score, core.clock):
        incident.raise_alarm(core, lane, core.clock)


@entry("i8(i8, i8, f8)")
def watch_one(address: int, number: int, score: float) -> int:
    """Run the exchangeability test alone, and return the number of alarms waiting."""
    core = _open(address)
    lane = lane_at(core, number)
    _watch(core, lane, score)
    return core.notice_count


@entry("void(i8, i8, given(f8))")
def watch_many(address: int, number: int, scores: np.ndarray) -> None:
    core = _open(address)
    lane = lane_at(core, number)
    for index in range(len(scores)):
        _watch(core, lane, scores[index])
