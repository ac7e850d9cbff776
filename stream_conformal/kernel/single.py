"""The ways into compiled code for one event, whose thresholds are read from a SortedList.

Each that can change anything returns flags, its *news*: `WORD` if it has left mail or notices for
Python to read, plus `AGAIN` if it must be called again once those have been read.
"""

import numpy as np

from ..jit import entry, inlined, locates, need, step
from ..jit.pointers import Record
from . import ends, intake, mail, methods, scoring
from . import lane as lanes
from .intake import clock, outcomes
from .intake.event import LABELS, PREDICTS, PRIVATE
from .join import keys
from .join.entries import QUEUED
from .layout.core import CORE
from .memory import core_at, lane_at, release

WORD, AGAIN = 1, 2

NUMBERED, ARRIVED, SUPPLIED, UNLOCKED = 32, 64, 128, 256
"""More flags for `does`, in order: the id is an integer that has yet to be made a key; the event
has already moved the clock; Python has supplied its outcomes; the caller does not hold the lock.

A call keeps the GIL, so it needs no lock unless another call holds it or has left mail unread.
Then an `UNLOCKED` call changes nothing and returns `AGAIN`.
"""

IN_CONTEXT = 2048
"""One more flag: Python has written the event's context to `core.given`."""

UNFINISHED = "the engine ran out of memory in the middle of an event: load its last checkpoint"


@locates(CORE)
def open_core(address: int) -> int:
    core = core_at(address)
    if core.unfinished:
        raise MemoryError(UNFINISHED)
    core.in_batch = 0
    mail.check_read(core)
    return address


@inlined
def news_of(core: Record) -> int:
    return WORD * (core.mail_count + core.notice_count > 0)


@step
def _prepare(core: Record, lane: Record) -> int:
    return lanes.prepare(core, lane)


@inlined
def key_of(does: int, id: int) -> int:
    if does & NUMBERED:
        return keys.of_number(id, keys.PRIVATE if does & PRIVATE else keys.NUMBER)
    return id


@inlined
def need_parts(address: int, does: int, id: int, y: float, time: float, due: float) -> None:
    """Load what `take` may reach. Other threads may run meanwhile, so call this first of all."""
    core, is_lone = core_at(address), not does & PREDICTS
    joins = does & NUMBERED != 0 or core.formula == scoring.IN_PYTHON
    joins = joins or not intake.is_plain(core, id, due)
    has_label = y == y or due == due or does & LABELS != 0 or is_lone
    intake.need_rules(core, 1)
    intake.need_join(core, joins, time == time, has_label, is_lone)
    if has_label:
        need(outcomes.learn)


TAKE = "Tuple((i8, f8, f8, i8, i8))(i8, i8, i8, i8, f8, f8, f8, f8, f8)"


@entry(TAKE)
def take(
    address: int,
    does: int,
    id: int,
    number: int,
    first: float,
    second: float,
    y: float,
    time: float,
    due: float,
) -> tuple[int, float, float, int, int]:
    """Take one event for lane `number`, whole or not at all. Return the news and the answer."""
    need_parts(address, does, id, y, time, due)
    if does & UNLOCKED and core_at(address).doing + core_at(address).mail_count:
        return AGAIN, 0.0, 0.0, 0, 0
    core, key = open_core(address), key_of(does, id)
    lane = lane_at(core, number)
    intake.make_room(core)
    core.unfinished = 1
    core.outcome_count *= does & SUPPLIED != 0
    core.is_given = does & IN_CONTEXT
    if not does & ARRIVED:
        intake.arrive(core, key, time)
    core.last_learnt = number
    if core.formula != scoring.IN_PYTHON:
        answer = intake.take(
            core, lane, does, key, (first, second), y, time, due, outcomes.learn_plain
        )
    else:
        core.event.first_serial = -1
        answer = intake.join(core, lane, does, key, (first, second), (0.0, 0.0, 0), y, time, due)
    lower, upper, state, covered = answer
    again = does & PREDICTS != 0 and state == lanes.UNSETTLED
    if covered != outcomes.UNLABELLED and lane_at(core, core.last_learnt).seen:
        # Ask Python for the new threshold now, which saves the next prediction a second call.
        _prepare(core, lane_at(core, core.last_learnt))
    core.unfinished = core.outcome_count = 0
    core.rows_done += not again
    return news_of(core) + (AGAIN if again else 0), lower, upper, state, covered


@entry("i8(i8, i8, i8, f8)")
def arrive(address: int, does: int, id: int, time: float) -> int:
    """Move the clock for an event that Python has yet to answer."""
    need_parts(address, does, id, np.nan, time, np.nan)
    core = open_core(address)
    core.unfinished = 1
    intake.arrive(core, key_of(does, id), time)
    core.unfinished = 0
    return news_of(core)


@entry("Tuple((i8, f8, f8, i8))(i8, i8, f8)")
def limits(address: int, number: int, zero: float) -> tuple[int, float, float, int]:
    """Return the news, the residuals that a lane accepts and its state, and fill the memo."""
    core = open_core(address)
    lane = lane_at(core, number)
    state = _prepare(core, lane)
    if state == lanes.UNSETTLED:
        return news_of(core) + AGAIN, 0.0, 0.0, state
    low, high = lanes.limits(core, lane, zero, (np.nan, np.nan))
    return news_of(core), low, high, state


@entry("void(i8, i8, i8, i8, f8, f8, f8, f8)")
def supply(
    address: int,
    place: int,
    serial: int,
    number: int,
    residual: float,
    y: float,
    lower: float,
    upper: float,
) -> None:
    outcomes.supply(core_at(address), place, serial, number, residual, (y, lower, upper))


@entry("i8(i8, i8)")
def flush(address: int, most: int) -> int:
    core = open_core(address)
    if not (core.pace.votes or core.join.counts[QUEUED]):
        return news_of(core)
    need(clock.flush)
    intake.need_rules(core, 0)
    clock.need_parts()
    need(outcomes.learn)
    core.unfinished = 1
    more = clock.flush(core, most)
    core.unfinished = 0
    return news_of(core) + AGAIN * more


@entry("UniTuple(f8, 5)(i8, i8, f8)")
def frame(address: int, number: int, zero: float) -> methods.Frame:
    core = core_at(address)
    return methods.frame(core, lane_at(core, number), ends.facing(core, zero))


@entry("void(i8, given(i8))")
def recalibrate(address: int, numbers: np.ndarray) -> None:
    core = open_core(address)
    for number in numbers:
        lanes.recalibrate(core, lane_at(core, number))
        release(lane_at(core, number).advice)
