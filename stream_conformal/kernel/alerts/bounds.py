"""Predictions far outside their group's past range, as after a change of units."""

from ...jit import inlined, step
from ...jit.pointers import Record
from ..layout.alerts import BLOCK
from . import budget, runs, worst
from .budget import OUTSIDE
from .gauges import YOUNG
from .numbers import greater, lesser

MARGIN = 0.1  # how far outside counts, as a share of the range's width
CREEP = 16.0  # the range widens towards a prediction at this multiple of the learning rate
EARLY_CREEP = 4.0  # or at this over the count of predictions, to keep up with a steady trend
FADE_EVERY, FADE = 1024, 256.0  # how often the range narrows, and by how many learning rates
ALLOWED = 0.1  # the share of predictions that may be outside
FEWEST = 24.0  # the predictions beyond that share that it takes to raise an alert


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
    if habits.labels and not core.classifies:  # a prediction may follow the last label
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
    if run.open:  # capped, so that the alert ends soon after a repair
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
