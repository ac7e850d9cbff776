"""The batch loops. They order the lane's moves and hold no arithmetic of their own.

An optional column is passed as an empty array. A missing label or label time is NaN.
"""

import numpy as np

from ..formulas.label_scores import choose
from ..formulas.scores import CQR, Absolute, Inputs, Relative, Scaled, Signed
from ..jit import entry, inlined
from ..jit.pointers import Record
from . import lane as lanes
from . import queue
from .layout import IN_BLOCKS, OK
from .memory import core_at, lane_at

ABSOLUTE, SCALED, RELATIVE, QUANTILES = range(4)
FORMULAS: dict[type, int] = {
    Absolute: ABSOLUTE,
    Signed: ABSOLUTE,
    Scaled: SCALED,
    Relative: RELATIVE,
    CQR: QUANTILES,
}
"""The scores that the loop has compiled in. Any other takes the per-event path."""

UNLABELLED = -1

_absolute, _absolute_bounds = Absolute.residual, Absolute.bounds
_scaled, _scaled_bounds = Scaled.residual, Scaled.bounds
_relative, _relative_bounds = Relative.residual, Relative.bounds
_quantiles, _quantiles_bounds = CQR.residual, CQR.bounds


@inlined
def _apply(
    formula: int, y: float, low: float, high: float, y_pred: float, inputs: Inputs
) -> tuple[float, tuple[float, float]]:
    if formula == ABSOLUTE:
        return _absolute(y, y_pred, inputs), _absolute_bounds(low, high, y_pred, inputs)
    if formula == SCALED:
        return _scaled(y, y_pred, inputs), _scaled_bounds(low, high, y_pred, inputs)
    if formula == RELATIVE:
        return _relative(y, y_pred, inputs), _relative_bounds(low, high, y_pred, inputs)
    return _quantiles(y, y_pred, inputs), _quantiles_bounds(low, high, y_pred, inputs)


@inlined
def _zero(core: Record, y_pred: float, inputs: Inputs) -> float:
    """Return the residual of a label of 0, for the methods that keep a memo."""
    if core.memo_size == 0 or not core.directed:
        return np.nan
    return _apply(core.formula, 0.0, 0.0, 0.0, y_pred, inputs)[0]


@inlined
def _tick(core: Record, time: float) -> None:
    core.out_of_order += time < core.clock
    core.clock = max(core.clock, time)
    queue.deliver(core, core.clock)


@inlined
def _hand_in(
    core: Record,
    lane: Record,
    residual: float,
    outcome: tuple[float, float, float],
    dues: np.ndarray,
    row: int,
) -> None:
    y, lower, upper = outcome
    if len(dues) == 0:
        lanes.learn(core, lane, residual, y, lower, upper, core.clock, 0)
    elif dues[row] == dues[row]:
        queue.schedule(core, lane, residual, y, lower, upper, dues[row])


@entry(
    "void(i8, given(i8), given(f8), given(f8), given(f8), given(f8), given(f8), given(f8),"
    " f8[::1], f8[::1], i1[::1], i1[::1], f8[:, ::1])"
)
def intervals(
    address: int,
    numbers: np.ndarray,
    y_preds: np.ndarray,
    first_inputs: np.ndarray,
    second_inputs: np.ndarray,
    ys: np.ndarray,
    times: np.ndarray,
    dues: np.ndarray,
    lowers: np.ndarray,
    uppers: np.ndarray,
    covered: np.ndarray,
    states: np.ndarray,
    memos: np.ndarray,
) -> None:
    """Issue each row's interval, then learn its label or queue it. One lane may serve all rows."""
    core = core_at(address)
    core.form = IN_BLOCKS
    for row in range(len(y_preds)):
        if len(times):
            _tick(core, times[row])
        lane = lane_at(core, numbers[row if len(numbers) > 1 else 0])
        states[row] = lanes.prepare(core, lane)
        y, y_pred = ys[row], y_preds[row]
        inputs = first_inputs[row], second_inputs[row]
        low, high = lanes.limits(core, lane, _zero(core, y_pred, inputs))
        residual, (lower, upper) = _apply(core.formula, y, low, high, y_pred, inputs)
        lowers[row], uppers[row] = lower, upper
        if y == y:
            covered[row] = lanes.is_covered(y, lower, upper)
            _hand_in(core, lane, residual, (y, lower, upper), dues, row)
        else:
            covered[row] = UNLABELLED
            for index in range(memos.shape[1]):
                memos[row, index] = core.memo[index]


@entry(
    "i8(i8, given(i8, 2), given(i8), given(f8, 2, 'A'), given(f8, 2, 'A'), given(i8), given(i8),"
    " given(f8), given(f8), b1, f8[::1], i4[::1], i4[::1], i1[::1], i1[::1])"
)
def label_sets(
    address: int,
    numbers: np.ndarray,
    groups: np.ndarray,
    probabilities: np.ndarray,
    scores: np.ndarray,
    columns: np.ndarray,
    label_lanes: np.ndarray,
    times: np.ndarray,
    dues: np.ndarray,
    allow_empty: bool,
    thresholds: np.ndarray,
    members: np.ndarray,
    sizes: np.ndarray,
    covered: np.ndarray,
    states: np.ndarray,
) -> int:
    """Do the same for classifiers, and return how many `members` the sets have in all.

    `numbers` has the lanes of each group's classes, if they have their own. `columns` says
    where each row's label is in `scores`, whose last column stands for labels that have none.
    """
    core = core_at(address)
    core.form = IN_BLOCKS
    classes, by_class, total = len(thresholds), numbers.shape[1] > 0, 0
    for row in range(len(groups)):
        if len(times):
            _tick(core, times[row])
        state = OK
        for column in range(classes if by_class else 0):
            if probabilities[row, column] == probabilities[row, column]:
                lane = lane_at(core, numbers[groups[row], column])
                state = max(state, lanes.prepare(core, lane))
                thresholds[column] = lanes.limits(core, lane, 0.0)[1]
        # The label's own lane goes last, so that its memo is the one in place.
        lane = lane_at(core, label_lanes[row])
        own_state = lanes.prepare(core, lane)
        threshold = lanes.limits(core, lane, 0.0)[1]
        if not by_class and thresholds[0] != threshold:
            for column in range(classes):
                thresholds[column] = threshold
        states[row] = state if by_class else own_state

        chosen = members[total:]
        size = choose(probabilities[row], scores[row], thresholds, allow_empty, chosen)
        total += size
        sizes[row], covered[row] = size, UNLABELLED
        column = columns[row]
        if column != UNLABELLED:
            score = scores[row, column]
            inside = score <= threshold
            for member in range(0 if allow_empty else size):
                inside |= chosen[member] == column
            covered[row] = inside
            _hand_in(core, lane, score, lanes.as_outcome(inside, size), dues, row)
    return total
