"""Predictions that lie well outside the range that their group's have had, as in other units."""

from ...jit import inlined, step
from ...jit.pointers import Record
from ..layout.alerts import BLOCK
from . import budget, runs, worst
from .budget import OUTSIDE
from .gauges import YOUNG
from .numbers import greater, lesser

MARGIN = 0.1  # of the range's width
CREEP = 16.0  # a range follows a prediction this many times faster than a unit follows an error
EARLY_CREEP = 4.0  # or by this over its number of moves, which keeps up with any steady trend
FADE_EVERY, FADE = 1024, 256.0  # moves; each end comes in by so many times a unit's rate
ALLOWED = 0.1  # the share of predictions that may be outside
FEWEST = 24.0  # beyond that share


@inlined
def add(core: Record, habits: Record, point: float) -> None:
    if (point > habits.high) | (point < habits.low):
        _reach(core, habits, point)


@step
def _reach(core: Record, habits: Record, point: float) -> None:
    moves = habits.moves - habits.unbounded_moves
    if moves < YOUNG:
        habits.low = lesser(habits.low, point) if moves else point
        habits.high = greater(habits.high, point) if moves else point
        return
    low, high = habits.low, habits.high
    if habits.labels and not core.classifies:  # to go where the last label went is no fault
        low = lesser(low, greater(point, habits.y))
        high = greater(high, lesser(point, habits.y))
    width = high - low
    core.alerts.strays += greater(point - high, low - point) > width * (MARGIN + YOUNG / moves)
    creep = width * greater(CREEP * core.alerts.shifts.rate, EARLY_CREEP / moves)
    habits.low = lesser(low, greater(point, low - creep))
    habits.high = greater(high, lesser(point, high + creep))


@inlined
def fade(alerts: Record, habits: Record) -> None:
    """Narrow the range now and then, or one incident would hide the next for ever."""
    if int(habits.moves) & (FADE_EVERY - 1) == 0:
        change = (habits.high - habits.low) * FADE * alerts.shifts.rate
        habits.low += change
        habits.high -= change


@inlined
def judge(core: Record, time: float) -> None:
    alerts, run = core.alerts, core.alerts.outside
    strays, alerts.strays = alerts.strays, 0
    if run.open:  # so that the alert ends soon after a repair
        run.length = lesser(run.length, run.peak)
    run.length += strays - ALLOWED * BLOCK
    alerts.run_strays += strays
    alerts.run_blocks += 1
    if run.length <= 0:
        if run.open:
            budget.end(core, OUTSIDE, 0)
        run.length, run.open, run.onset = 0.0, 0, time
        alerts.run_strays = alerts.run_blocks = 0
        return
    figures = float(alerts.run_strays), float(BLOCK * alerts.run_blocks)
    if runs.overruns(alerts, run, FEWEST, time):
        run.peak = FEWEST
        worst.name(core, OUTSIDE)
        budget.find(core, OUTSIDE, 0, *figures)
    elif run.open:
        budget.revise(core, OUTSIDE, 0, *figures)
