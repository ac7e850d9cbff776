"""From a block's errors, each in its group's units, to the figures that the gauges smooth.

A label's numbers are only stored. A block of them is summed at once, which the compiler vectorises.
"""

import numpy as np

from ...jit import inlined, vectorised
from ...jit.pointers import Record
from ..chance import bits_of
from ..layout.alerts import BLOCK
from ..methods.numbers import clip
from .gauges import (
    BIAS,
    JITTER,
    LEAN,
    OVER_LABEL,
    OVER_PREDICTION,
    RECOVERED,
    SIZE,
    SUDDEN,
    TIMES_USUAL,
)
from .numbers import TINY, greater, lesser, rough_log2

SMALLEST = 0.1  # added to a size before its log is taken, since a size may be zero
LARGEST = 64.0
LEAN_CAP = 0.5
TOTAL_CAP = 32.0
TOTAL_RATE = 0.5  # for each block
LEAST_RATIO = 0.01

_OF_ERRORS, _OF_LABELS, _OF_PREDICTIONS, _ERRORS = range(4)
"""Places in `alerts.moves`: the changes in errors, labels and predictions, and the errors' size."""


@inlined
def hold(alerts: Record, error: float, label_move: float, prediction_move: float) -> None:
    fresh, place = alerts.fresh, np.uint64(alerts.fresh.count)
    fresh.errors[place], fresh.label_moves[place] = error, label_move
    fresh.prediction_moves[place] = prediction_move
    fresh.count += 1


@inlined
def _log_size(size: float) -> int:
    """Return a rough log in fixed point and with its offset left in, which is cheap to sum."""
    return bits_of(size + SMALLEST) >> 32


@vectorised
def take_fresh(alerts: Record) -> None:
    """Add the stored numbers to the block's sums. The unused places hold zeros."""
    fresh, sums = alerts.fresh, alerts.gauges.sum
    log_sizes = log_jitters = (fresh.count - BLOCK) * _log_size(0.0)
    sizes = errors = jitters = label_moves = prediction_moves = lean = bias = 0.0
    for place in range(BLOCK):
        error = clip(fresh.errors[place], LARGEST)
        label_move, prediction_move = fresh.label_moves[place], fresh.prediction_moves[place]
        # Errors that wander are large for long spells, but the moves between them stay steady.
        jitter = lesser(abs(label_move - prediction_move), LARGEST)
        log_sizes += _log_size(abs(error))
        log_jitters += _log_size(jitter if error else 0.0)  # or a lone error would count twice
        sizes += abs(error)
        errors += lesser(abs(error), TOTAL_CAP)
        jitters += lesser(jitter, TOTAL_CAP)
        label_moves += lesser(abs(label_move), TOTAL_CAP)
        prediction_moves += lesser(abs(prediction_move), TOTAL_CAP)
        lean += clip(error, LEAN_CAP)
        bias += error
        fresh.errors[place] = fresh.label_moves[place] = fresh.prediction_moves[place] = 0.0
    alerts.logs[SIZE] += log_sizes
    alerts.logs[JITTER] += log_jitters
    alerts.moves[_ERRORS] += errors
    alerts.moves[_OF_ERRORS] += jitters
    alerts.moves[_OF_LABELS] += label_moves
    alerts.moves[_OF_PREDICTIONS] += prediction_moves
    sums[TIMES_USUAL] += sizes
    sums[LEAN] += lean
    sums[BIAS] += bias
    alerts.errors.count += fresh.count
    fresh.count = 0


@inlined
def close(alerts: Record, signed: bool) -> None:
    """Finish the gauges' sums. Unless the errors are `signed`, they have only a size."""
    logs, sums, count = alerts.logs, alerts.gauges.sum, alerts.errors.count
    sums[SIZE] = logs[SIZE] * 2.0**-20 - 1023 * count
    if signed:
        sums[JITTER] = logs[JITTER] * 2.0**-20 - 1023 * count
        totals, share = alerts.totals, TOTAL_RATE / count
        for which in range(len(totals)):
            totals[which] = totals[which] * (1 - TOTAL_RATE) + alerts.moves[which] * share
            alerts.moves[which] = 0.0
        # In a volatile spell labels and predictions move more too. If a model breaks, they do not.
        sums[OVER_LABEL] = count * _log_ratio(totals[_OF_ERRORS], totals[_OF_LABELS])
        sums[OVER_PREDICTION] = count * _log_ratio(totals[_ERRORS], totals[_OF_PREDICTIONS])
    else:
        sums[LEAN] = sums[BIAS] = 0.0
    logs[SIZE] = logs[JITTER] = 0
    for gauge in range(TIMES_USUAL - SUDDEN):
        sums[SUDDEN + gauge] = sums[gauge]
    if alerts.standing.count and alerts.errors.epochs:
        # A broken group or slice has its own alert. Cap these gauges, or it would raise two.
        for gauge in range(OVER_LABEL, LEAN):
            most = alerts.gauges.mean[gauge] + RECOVERED * alerts.gauges.bar[gauge]
            sums[gauge] = lesser(sums[gauge], count * most)


@inlined
def _log_ratio(above: float, below: float) -> float:
    """Return the log ratio of two totals. Both fade alike, so a run of zeros does not move it."""
    least = LEAST_RATIO * greater(above, below) + TINY
    return rough_log2((above + least) / (below + least))
