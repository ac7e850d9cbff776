"""Filling windows again from their old scores, when an engine's settings have changed."""

import math

import numpy as np

from ..jit import entry, step
from ..jit.pointers import Record
from . import ends, followers, methods
from . import lane as lanes
from .memory import core_at, lane_at, release
from .window import band, ring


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
    if lane.follower:
        followers.learn(core.followers.learn, core, lane, faced, value, residual, True)
    ring.push(core, lane, value, time)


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
    core.in_batch, core.is_given = 1, 0
    for row in range(len(numbers)):
        number = numbers[row]
        if teaches:
            _teach(core, lane_at(core, number), values[row], times[row])
        while number and not teaches:
            ring.push(core, lane_at(core, number), values[row], times[row])
            number = lane_at(core, number).follower
        lane_at(core, numbers[row]).seen += 1
    core.clock, core.is_restricted, core.pace.leap = clock, is_restricted, leap
