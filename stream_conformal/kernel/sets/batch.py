"""The batch loop for label sets. It takes its rows as `kernel.batch` says."""

import math

import numpy as np

from ...formulas.label_scores import choose
from ...jit import entry
from .. import ends, intake, slices
from .. import lane as lanes
from ..batch import ROWS, begin, cell, give_context, open_batch
from ..intake import outcomes
from ..intake.event import note_unnamed
from ..intake.outcomes import UNLABELLED
from ..layout.lane import OK
from ..memory import lane_at
from ..slices import classes as class_slices


@entry(
    f"i8({ROWS}, given(f8), given(f8), given(i8, 2), given(i8), given(i8), given(i8),"
    " given(f8, 2, 'A'), given(f8, 2, 'A'), b1, f8[::1], i4[::1], i4[::1], i1[::1], i1[::1])"
)
def label_sets(
    address: int,
    end: int,
    does: np.ndarray,
    keys: np.ndarray,
    numbers: np.ndarray,
    ys: np.ndarray,
    times: np.ndarray,
    dues: np.ndarray,
    contexts: np.ndarray,
    contents: np.ndarray,
    tops: np.ndarray,
    class_lanes: np.ndarray,
    groups: np.ndarray,
    label_lanes: np.ndarray,
    columns: np.ndarray,
    probabilities: np.ndarray,
    scores: np.ndarray,
    allow_empty: bool,
    thresholds: np.ndarray,
    members: np.ndarray,
    sizes: np.ndarray,
    states: np.ndarray,
    covered: np.ndarray,
) -> int:
    """Take a classifier's rows, none of which waits, and return the total size of their sets.

    `ys` and `contents` stand for the labels and predictions in the search for duplicates.
    `class_lanes` has the lanes of each group's classes, if they have their own. `columns` says
    where each row's label is in `scores`, whose last column stands for labels that have none.
    `probabilities`, their `tops`, `scores`, `contents` and `members` start with the first row to be
    taken.
    """
    core = open_batch(address)
    core.unfinished, core.is_given = 1, len(contexts)
    classes, by_class, total = len(thresholds), class_lanes.shape[1] > 0, 0
    for case, row in enumerate(range(core.rows_done, end)):
        key = begin(core, keys, cell(times, row), row)
        give_context(core, contexts, case)
        state = OK
        for column in range(classes if by_class else 0):
            if probabilities[case, column] == probabilities[case, column]:
                lane = lane_at(core, class_lanes[groups[row], column])
                state = max(state, lanes.prepare(core, lane))
                thresholds[column] = ends.accepted(core, lane, 0.0)[1]
        # The label's own lane goes last, so that its memo is the one in place.
        lane = lane_at(core, cell(label_lanes, row))
        own_state = lanes.prepare(core, lane)
        threshold = ends.accepted(core, lane, 0.0)[1]
        if not by_class and thresholds[0] != threshold:
            for column in range(classes):
                thresholds[column] = threshold
        states[row] = state if by_class else own_state

        chosen = members[total:]
        size = choose(probabilities[case], scores[case], thresholds, allow_empty, chosen)
        total += size
        sizes[row] = size
        column, score, outcome = columns[row], 0.0, (math.nan, 0.0, 0.0)
        if column != UNLABELLED:
            score = scores[case, column]
            inside = score <= threshold
            for member in range(0 if allow_empty else size):
                inside |= chosen[member] == column
            outcome = lanes.as_outcome(inside, size)
        done, due = cell(does, row), cell(dues, row)
        home = lane_at(core, cell(numbers, row))
        top = tops[case]
        if intake.is_plain(core, key, due):
            note_unnamed(core, home, done, 0.0, top)
            slices.take_prediction(core, 0.0, top)
            if column != UNLABELLED:
                core.label_class = class_slices.place_of(core, cell(ys, row))
            covered[row] = intake.learn_at_once(core, home, lane, done, score, outcome)
        else:
            outcomes.supply(core, 0, core.join.serial, lane.number, score, outcome)
            prediction, y, time = (cell(contents, case), top), cell(ys, row), cell(times, row)
            issued = 0.0, 0.0, state
            covered[row] = intake.join(core, home, done, key, prediction, issued, y, time, due)[3]
    core.rows_done, core.unfinished = end, 0
    return total
