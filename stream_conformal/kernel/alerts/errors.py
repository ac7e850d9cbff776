"""Errors that are worse than the stream's own past. Each counts in its group's own units."""

from ...jit import inlined
from ...jit.pointers import Record
from ..chance import bits_of
from ..scoring import ABSOLUTE
from . import budget, gauges, worst
from .budget import ERRORS
from .gauges import BIAS, LEAN, OVER_LABEL, OVER_PREDICTION, SHIFT, SIZE, SUDDEN, TIMES_USUAL, YOUNG
from .numbers import HUGE, TINY, clip, greater, lesser
from .pacing import BLOCK

FLAWLESS = 256  # after this many errors of zero, zero is the group's usual error
UNIT_CAP = 16.0  # an outlier moves a unit no more than an error of this many units would
SMALLEST = 0.1  # added to a size before its log is taken, since a size may be zero
LARGEST = 64.0
LEAN_CAP = 0.5
GROSS = 5.0  # times a group's usual error
LATELY = 8  # the labels over which a group's errors are smoothed, to name the worst


@inlined
def _log_size(size: float) -> int:
    """Return a rough log in fixed point and with its offset left in, which is cheap to sum."""
    return bits_of(lesser(size, LARGEST) + SMALLEST) >> 32


@inlined
def _has_unit(habits: Record) -> bool:
    return habits.labels >= (YOUNG if habits.unit > 0 else FLAWLESS)


@inlined
def add_residual(alerts: Record, habits: Record, residual: float, y: float) -> bool:
    """Add y - y_pred to the block, and say whether it is gross."""
    residual, y = clip(residual, HUGE), clip(y, HUGE)
    # An error of zero is zero in any unit, and says nothing of the moves beside it.
    y_pred, per_unit = y - residual, (residual != 0) / (habits.unit + TINY)
    has_unit = _has_unit(habits)
    if has_unit:
        # Hard times move labels and predictions too. A broken model's errors grow alone.
        alerts.logs[OVER_LABEL] += _log_size(abs(y - habits.y) * per_unit)
        alerts.logs[OVER_PREDICTION] += _log_size(abs(y_pred - habits.y_pred) * per_unit)
        alerts.gauges.sum[LEAN] += clip(residual * per_unit, LEAN_CAP)
        alerts.gauges.sum[BIAS] += clip(residual * per_unit, LARGEST)
    habits.y, habits.y_pred = y, y_pred
    return _add(alerts, habits, abs(residual), per_unit, has_unit)


@inlined
def add_score(alerts: Record, habits: Record, score: float) -> bool:
    """Do the same for any other score. One below zero counts as no error."""
    size = lesser(greater(score, 0.0), HUGE)
    return _add(alerts, habits, size, 1 / (habits.unit + TINY), _has_unit(habits))


@inlined
def _add(alerts: Record, habits: Record, size: float, per_unit: float, has_unit: bool) -> bool:
    gross = False
    if has_unit:
        ratio = lesser(size * per_unit, LARGEST)
        alerts.logs[SIZE] += _log_size(ratio)
        alerts.gauges.sum[TIMES_USUAL] += ratio
        alerts.errors.count += 1
        habits.lately += (ratio - habits.lately) * (1 / LATELY)
        gross = ratio > GROSS
    elif habits.labels == 0:
        alerts.groups += 1
        habits.lately = 1.0
    # Were zeros learnt, a unit of mostly zeros would shrink for ever under its cap. Were errors
    # learnt while under suspicion, a young group would get used to them before it could page.
    if size > 0 and not (gross and habits.gross.evidence > 1 and not habits.gross.open):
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
    _gather_logs(alerts, core.formula == ABSOLUTE)
    was_open = panel.open
    worse = gauges.judge(panel, alerts.gauges, SIZE, SHIFT)
    if worse:
        worst.name(core, ERRORS)
        times_usual, bias = _how_much(alerts.gauges)
        budget.find(core, ERRORS, 0, times_usual, bias)
    elif was_open and not panel.open:
        budget.end(core, ERRORS, 0)
    return worse


@inlined
def _gather_logs(alerts: Record, signed: bool) -> None:
    logs, sums = alerts.logs, alerts.gauges.sum
    sums[SIZE] = logs[SIZE] * 2.0**-20 - 1023 * alerts.errors.count
    if signed:
        sums[OVER_LABEL] = (logs[SIZE] - logs[OVER_LABEL]) * 2.0**-20
        sums[OVER_PREDICTION] = (logs[SIZE] - logs[OVER_PREDICTION]) * 2.0**-20
    for gauge in range(LEAN):
        sums[SUDDEN + gauge], logs[gauge] = sums[gauge], 0


@inlined
def _how_much(dials: Record) -> tuple[float, float]:
    """Return the errors' size over their usual size, and their bias in usual errors."""
    usual = greater(dials.mean[TIMES_USUAL], 1 / LARGEST)
    sudden = dials.last[TIMES_USUAL] > 2 * dials.level[TIMES_USUAL]
    size = dials.last[TIMES_USUAL] if sudden else dials.level[TIMES_USUAL]
    bias = dials.last[BIAS] if sudden else dials.level[BIAS]
    return size / usual, (bias - dials.mean[BIAS]) / usual
