"""Predictions that have shifted or frozen, which is known before any label comes."""

from ...jit import inlined
from ...jit.pointers import Record
from ..layout.alerts import BLOCK
from ..methods.numbers import clip
from . import bounds, budget, gauges, pacing, runs, worst
from .budget import FROZEN, SHIFTED
from .gauges import EPOCH, FALSE_START, PACE, SHIFT, YOUNG
from .numbers import HUGE, TINY, greater, rough_log2

SHIFT_CAP = 2.0  # the most that one prediction counts for, in its group's spreads
PACE_CAP = 6.0  # the same for the size of its move, in log2


@inlined
def add(core: Record, habits: Record, point: float) -> None:
    if point != point:  # it has no score
        return
    alerts, point = core.alerts, clip(point, HUGE)
    move, frozen = abs(point - habits.latest), alerts.frozen
    if move == 0:  # the gauges skip repeats, or a daily forecast would look like a daily shift
        frozen.length += 1
        return
    if 1 < habits.moves <= YOUNG + 1 and FALSE_START * move < habits.spread:
        habits.moves = habits.centre = habits.spread = habits.pace = 0.0
        habits.low = habits.high = point
    bounds.add(core, habits, point)
    runs.cut(frozen)
    habits.latest = point
    centre, spread, usual_pace, moves = habits.centre, habits.spread, habits.pace, habits.moves
    away, pace = point - centre, rough_log2(move) - usual_pace
    if moves >= YOUNG:
        away, pace = clip(away, SHIFT_CAP * (spread + TINY)), clip(pace, PACE_CAP)
        alerts.gauges.sum[SHIFT] += away / (spread + TINY)
        alerts.gauges.sum[PACE] += pace
        alerts.shifts.count += 1
    rate = greater(1 / greater(moves, 1.0), alerts.shifts.rate)
    habits.centre = centre + away * rate
    # The first prediction has nothing to differ from, so the second's rate of 1 erases it.
    habits.spread = spread + (abs(away) - spread) * rate
    habits.pace, habits.moves = usual_pace + pace * rate, moves + 1
    bounds.fade(alerts, habits)


@inlined
def judge(core: Record, time: float) -> None:
    alerts = core.alerts
    panel, dials = alerts.shifts, alerts.gauges
    if panel.count >= BLOCK and pacing.may_close(alerts, panel, time):
        was_open = panel.open
        if was_open and alerts.trial_from:  # keep the alert open until labels have come
            panel.age = min(panel.age, gauges.NEW_NORMAL - 1)
        if gauges.judge(panel, dials, SHIFT, PACE + 1):
            worst.name(core, SHIFTED)
            shift, pace = dials.last[SHIFT] - dials.mean[SHIFT], dials.last[PACE] - dials.mean[PACE]
            budget.find(core, SHIFTED, 0, shift, 2.0**pace)
        elif was_open and not panel.open:
            budget.end(core, SHIFTED, 0)
    bounds.judge(core, time)
    # Predictions that have hardly ever moved cannot be said to freeze.
    shortest = runs.SHORTEST_RUN if panel.blocks >= EPOCH else HUGE
    runs.judge(core, alerts.frozen, FROZEN, shortest, time)
