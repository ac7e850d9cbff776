"""Emptying windows and filling them from their old scores, for a change of settings."""

import math

import numpy as np

from ..jit import entry, step
from ..jit.pointers import Record
from . import ends, followers, methods, scoring
from . import lane as lanes
from .join import entries
from .join.entries import EARLY, FREE, LENT, QUEUED
from .layout.sets import MAP
from .memory import core_at, floats, lane_at, release
from .sets.case import ADVICE_FLOATS
from .watch import betting
from .window import band, ring

_LEDGER_AT = MAP.itemsize // 8


@entry("void(i8, given(i8), b1)")
def empty(address: int, numbers: np.ndarray, forgets: bool) -> None:
    """Empty the lanes' windows, and with `forgets` the state of the method too."""
    core = core_at(address)
    for number in numbers:
        lane = lane_at(core, number)
        release(lane.ring.values)
        release(lane.ring.times)
        lane.ring.head = lane.ring.count = 0
        if forgets:
            release(lane.method)
    if forgets:
        release(core.shared)


@step
def _teach(core: Record, lane: Record, residual: float, time: float) -> None:
    """Answer and learn as for a label, but only in the window and the method."""
    lanes.prepare(core, lane)
    low, high = lanes.limits(core, lane, math.nan, (math.nan, math.nan))
    faced = ends.facing(core, residual)
    place = band.place_of(core, lane, faced) if core.places else 0
    value = methods.learn(core, lane, faced, ends.miss(core, residual, low, high), place)
    value = value if value == value else math.inf
    core.clock = time
    if lane.follower:
        followers.learn(core, lane, faced, value, residual, True)
    ring.push(core, lane, value, time)
    core.clock = -math.inf


@entry("void(i8, given(i8), given(f8), given(f8), b1)")
def refill(
    address: int, numbers: np.ndarray, values: np.ndarray, times: np.ndarray, teaches: bool
) -> None:
    """Put each value in the window of its lane and of that lane's followers.

    With `teaches`, they are residuals that the method learns from. The caller restores the counts.
    """
    core = core_at(address)
    clock, is_restricted, leap = core.clock, core.is_restricted, core.pace.leap
    core.clock, core.is_restricted, core.pace.leap = -math.inf, 0, 0.0
    core.in_batch, core.is_given, core.is_replaying = 1, 0, 1
    for row in range(len(numbers)):
        number = numbers[row]
        if teaches:
            _teach(core, lane_at(core, number), values[row], times[row])
        while number and not teaches:
            ring.push(core, lane_at(core, number), values[row], times[row])
            number = lane_at(core, number).follower
        lane_at(core, numbers[row]).seen += 1
    core.clock, core.is_restricted, core.pace.leap = clock, is_restricted, leap
    core.is_replaying = 0


@entry("void(i8)")
def drop_entries(address: int) -> None:
    release(core_at(address).join.entries)


@entry("void(i8)")
def renew_memos(address: int) -> None:
    """Give each waiting prediction the memo that the method would write for it now."""
    core = core_at(address)
    core.in_batch = core.is_given = 1
    for slot in range(core.join.slots):
        kept = entries.at(core, slot)
        if kept.kind == FREE or kept.kind == EARLY or kept.kind == LENT:
            continue
        entries.recall_memo(core, slot)
        for place in range(core.context_width):
            core.given[place] = core.context[place]
        zero, lane = math.nan, lane_at(core, kept.lane)
        if kept.kind < QUEUED and core.formula != scoring.IN_PYTHON:
            zero = scoring.zero(core, kept.first, kept.second)
        elif core.formula == scoring.ABSOLUTE:  # an outcome has its residual and its label
            zero = kept.first - kept.second
        lanes.prepare(core, lane)
        ends.accepted(core, lane, zero)
        start = slot * entries.width(core) + entries.ENTRY_FLOATS
        for index in range(core.ends_at):
            floats(core.join.entries)[start + index] = core.memo[index]


@entry("void(i8)")
def restart_ledgers(address: int) -> None:
    core = core_at(address)
    for number in range(core.lane_count):
        advice = lane_at(core, number).advice
        for index in range(_LEDGER_AT, ADVICE_FLOATS if advice.size else 0):
            floats(advice)[index] = 0.0


@entry("void(i8)")
def restart_watches(address: int) -> None:
    core = core_at(address)
    for number in range(core.lane_count):
        betting.restart(lane_at(core, number).watch)
        lane_at(core, number).watch.previous = 0
