"""Errors that are worse than the stream's own past. Each is divided by its group's usual error."""

from ...jit import inlined
from ...jit.pointers import Record
from ..layout.alerts import BLOCK
from ..methods.numbers import clip
from ..scoring import ABSOLUTE
from . import budget, endings, gauges, sums, worst
from .budget import ERRORS
from .gauges import BIAS, FALSE_START, SHIFT, SIZE, TIMES_USUAL, YOUNG
from .numbers import HUGE, TINY, greater, lesser
from .sums import LARGEST

FLAWLESS = 256  # after this many errors of zero, zero is the group's usual error
UNIT_CAP = 16.0  # an outlier moves a unit no more than an error of this many units would
GROSS = 5.0  # times a group's usual error
LATELY = 8  # the labels over which a group's errors are smoothed, to name the worst


@inlined
def add(core: Record, home: Record, residual: float, y: float) -> bool:
    """Add a label to the block, and say whether its error is gross."""
    alerts, habits, gross = core.alerts, home.habits, False
    # A score with no sign, such as `cqr`, is negative when the label is well inside.
    error = residual if core.formula == ABSOLUTE or core.directed else greater(residual, 0.0)
    error, y = clip(error, HUGE), clip(y, HUGE)
    size, y_pred = abs(error), y - error
    if habits.labels >= FLAWLESS or (habits.labels >= YOUNG and habits.unit > 0):
        per_unit = 1 / (habits.unit + TINY)
        label_move, prediction_move = y - habits.y, y_pred - habits.y_pred
        sums.hold(alerts, error * per_unit, label_move * per_unit, prediction_move * per_unit)
        ratio = lesser(size * per_unit, LARGEST)
        habits.lately += (ratio - habits.lately) * (1 / LATELY)
        gross = ratio > GROSS
    elif habits.labels == 0:
        endings.note_new_group(core, home)
        alerts.groups += 1
        habits.lately = 1.0
    habits.y, habits.y_pred = y, y_pred
    # Skip zeros, or the unit of mostly exact predictions would shrink without end. Skip a run of
    # gross errors too, or a young group would get used to them before it could page.
    if size > 0 and not (gross and habits.gross.evidence > 1 and not habits.gross.open):
        if habits.errors <= YOUNG and FALSE_START * size < habits.unit:
            habits.errors = habits.unit = 0.0
        habits.errors += 1
        if habits.errors > YOUNG:
            size = lesser(size, UNIT_CAP * habits.unit + TINY)
        habits.unit += (size - habits.unit) * greater(1 / habits.errors, alerts.errors.rate)
    return gross


@inlined
def judge(core: Record) -> bool:
    """Close a block, and say whether the errors have been found worse."""
    alerts, panel = core.alerts, core.alerts.errors
    if panel.count < BLOCK:
        return False
    sums.close(alerts, core.formula == ABSOLUTE)
    was_open = panel.open
    worse = gauges.judge(panel, alerts.gauges, SIZE, SHIFT)
    if worse:
        worst.name(core, ERRORS)
        times_usual, bias = _how_much(alerts.gauges, True)
        budget.find(core, ERRORS, 0, times_usual, bias)
    elif was_open and not panel.open:
        budget.end(core, ERRORS, 0)
    elif was_open and panel.age > gauges.SETTLE:
        times_usual, bias = _how_much(alerts.gauges, False)
        budget.revise(core, ERRORS, 0, times_usual, bias)
    return worse


@inlined
def _how_much(dials: Record, is_new: bool) -> tuple[float, float]:
    """Return the errors' size over their usual size, and their bias in usual errors."""
    usual = greater(dials.mean[TIMES_USUAL], 1 / LARGEST)
    sudden = is_new and dials.last[TIMES_USUAL] > 2 * dials.level[TIMES_USUAL]
    size = dials.last[TIMES_USUAL] if sudden else dials.level[TIMES_USUAL]
    bias = dials.last[BIAS] if sudden else dials.level[BIAS]
    return size / usual, (bias - dials.mean[BIAS]) / usual
