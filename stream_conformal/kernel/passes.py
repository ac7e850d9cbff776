"""The batch loop for one group's rows under `split`, when each has its label and nothing else.

A full sliding window then depends on the residuals alone. So the steps of `intake.take` can run as
passes over a chunk of rows, which the processor does several rows at a time. The bits are the same.
"""

import numpy as np

from ..formulas.scores import is_covered
from ..jit import entry, inlined
from ..jit.pointers import Pointer, Record, shifted
from . import ends, incident, scoring, slices
from . import lane as lanes
from .batch import open_batch
from .intake.event import LABELS, PREDICTS, note_unnamed
from .layout.lane import OK, WARMING_UP
from .memory import floats_of, lane_at
from .methods import split
from .window import sliding

CHUNK = 512
"""Few enough rows to stay in the processor's nearest cache from one pass to the next."""

Pair = tuple[Pointer, Pointer]


@entry(
    "void(i8, i8, i8, given(f8), given(f8), given(f8), f8[::1], f8[::1], f8[::1], i1[::1], i1[::1])"
)
def intervals(
    address: int,
    end: int,
    number: int,
    ys: np.ndarray,
    firsts: np.ndarray,
    seconds: np.ndarray,
    spare: np.ndarray,
    lowers: np.ndarray,
    uppers: np.ndarray,
    states: np.ndarray,
    covered: np.ndarray,
) -> None:
    """Take rows from `core.rows_done` towards `end`. Stop before a chunk that lacks a label.

    `spare` has room for a chunk. `engine/batches.py` says which engines and rows may come here.
    """
    core = open_batch(address)
    lane, residuals = lane_at(core, number), floats_of(spare)
    split.aim(core, lane)
    core.unfinished, state = 1, WARMING_UP
    while core.rows_done < end:
        start, count = core.rows_done, min(CHUNK, end - core.rows_done)
        labels = shifted(floats_of(ys), start)
        predictions = shifted(floats_of(firsts), start), shifted(floats_of(seconds), start)
        answers = shifted(floats_of(lowers), start), shifted(floats_of(uppers), start)
        if not _score(core.formula, count, labels, predictions, residuals):
            break
        sliding.slide(core, lane, residuals, count, answers[1])
        if core.formula == scoring.ABSOLUTE:  # as a constant, it lets the compiler vectorise
            _to_intervals(core, scoring.ABSOLUTE, count, predictions, answers)
        else:
            _to_intervals(core, core.formula, count, predictions, answers)
        for row in range(count):
            covered[np.uint64(start + row)] = is_covered(
                labels[row], answers[0][row], answers[1][row]
            )
        if core.watching or state != OK:
            for row in range(count):
                states[np.uint64(start + row)] = state = incident.review(core, lane)
                first, second = predictions[0][row], predictions[1][row]
                note_unnamed(core, lane, PREDICTS | LABELS, first, second)
                _learn(core, lane, row, labels, predictions, residuals, answers, core.watching)
        else:  # with no monitor nothing ends an OK state, and this loop has none of its code
            for row in range(count):
                states[np.uint64(start + row)] = OK
            for row in range(count):
                _learn(core, lane, row, labels, predictions, residuals, answers, 0)
        core.rows_done += count
    core.unfinished = 0


@inlined
def _learn(
    core: Record,
    lane: Record,
    row: int,
    labels: Pointer,
    predictions: Pair,
    residuals: Pointer,
    answers: Pair,
    watches: int,
) -> None:
    slices.take_prediction(core, predictions[0][row], predictions[1][row])
    outcome = labels[row], answers[0][row], answers[1][row]
    lanes.learn_slid(core, lane, residuals[row], outcome, watches)


@inlined
def _score(
    formula: int, count: int, labels: Pointer, predictions: Pair, residuals: Pointer
) -> bool:
    """Fill in the residuals, and say whether every row has a label and a residual."""
    (firsts, seconds), gaps = predictions, 0
    for row in range(count):
        y = labels[row]
        residuals[row] = residual = scoring.apply(formula, y, 0.0, 0.0, firsts[row], seconds[row])[
            0
        ]
        gaps += (y != y) | (residual != residual)
    return gaps == 0


@inlined
def _to_intervals(core: Record, formula: int, count: int, predictions: Pair, answers: Pair) -> None:
    """Turn the thresholds, which lie in the place of the upper ends, into intervals."""
    folded, (firsts, seconds), (lowers, uppers) = core.folded, predictions, answers
    for row in range(count):
        low, high = ends.widen(-uppers[row] if folded else -np.inf, uppers[row])
        lowers[row], uppers[row] = scoring.apply(
            formula, 0.0, low, high, firsts[row], seconds[row]
        )[1]
    for row in range(count if core.is_restricted else 0):
        lowers[row], uppers[row] = ends.limited(core, lowers[row], uppers[row])
