"""The batch loop for label sets. It takes its rows as `kernel.batch` says."""

import math

import numpy as np

from ...jit import entry, inlined, step
from ...jit.pointers import Record, pointer_at, shifted
from .. import intake, slices
from .. import lane as lanes
from ..batch import ROWS, begin, cell, give_context, need_join, open_batch
from ..intake import outcomes
from ..intake.event import note_unnamed
from ..intake.outcomes import UNLABELLED
from ..join.keys import NO_ID
from ..memory import core_at, floats_of, lane_at
from . import advice
from .answer import choose_set, content_of, find_thresholds, outcome_of
from .case import (
    CALIBRATED,
    CLASSES,
    GIVEN,
    LANES,
    OWN_SCORES,
    SCORES,
    floats_in,
    integers_in,
    put,
)


@inlined
def _load(core: Record, addresses: np.ndarray, row: int, end: int) -> None:
    given, scores, top = floats_in(core, GIVEN), floats_in(core, SCORES), 0.0
    for column in range(len(addresses)):
        value = pointer_at(addresses[column], np.float64, 8 * end)[row]
        put(given, scores, column, value)
        top = value if value > top else top
    core.sets.top = top


@step
def _join(
    core: Record,
    home: Record,
    does: int,
    key: int,
    state: int,
    y: float,
    time: float,
    due: float,
) -> int:
    prediction = 0.0 if key == NO_ID else content_of(core), core.sets.top
    return intake.join(core, home, does, key, prediction, (0.0, 0.0, state), y, time, due)[3]


@entry(
    f"i8({ROWS}, given(i8), given(i8), given(f8, 2), given(i8, 2), given(i8), given(i8), given(i8),"
    " i8[::1], i4[::1], i1[::1], i1[::1], b1[::1], i4[::1], f8[:, ::1])"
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
    classes: np.ndarray,
    addresses: np.ndarray,
    scores: np.ndarray,
    class_lanes: np.ndarray,
    groups: np.ndarray,
    label_lanes: np.ndarray,
    columns: np.ndarray,
    members: np.ndarray,
    sizes: np.ndarray,
    states: np.ndarray,
    covered: np.ndarray,
    opens: np.ndarray,
    decisions: np.ndarray,
    calibrated: np.ndarray,
) -> int:
    """Take a classifier's rows, none of which waits, and return the total size of their sets.

    Each of the `classes` has its probabilities at one of the `addresses`, and `columns` says which
    is each row's label. `class_lanes` has the lanes of each group's classes, if they have any.
    `members`, and the `scores` of a custom score, start with the first row to be taken.
    `decisions` and `calibrated`, which has a line for each class, are empty unless they are wanted.
    """
    need_join(core_at(address), end, does, keys, times, dues)
    core = open_batch(address)
    core.unfinished, core.is_given = 1, len(contexts)
    sets, count, total = core.sets, len(classes), 0
    sets.count = count
    state, unchanged = 0, -1  # the lane whose thresholds are in place and still hold
    for column in range(count):
        integers_in(core, CLASSES)[column] = classes[column]
    for case, row in enumerate(range(core.rows_done, end)):
        at, done, time, due = np.uint64(row), cell(does, row), cell(times, row), cell(dues, row)
        key, home = begin(core, keys, time, row), lane_at(core, cell(numbers, row))
        give_context(core, contexts, case)
        _load(core, addresses, row, end)
        for column in range(scores.shape[1]):
            floats_in(core, OWN_SCORES)[column] = scores[case, column]
        for column in range(class_lanes.shape[1]):
            integers_in(core, LANES)[column] = class_lanes[groups[at], column]

        chosen = shifted(pointer_at(members.ctypes.data, np.int64, members.nbytes), total)
        if home.number != unchanged or time == time or len(contexts):
            state = find_thresholds(core, home)
        choose_set(core, home, done, chosen)
        states[at], unchanged = state, -1
        sizes[at], opens[at] = sets.size, sets.is_open
        total += sets.size
        if len(decisions):
            decisions[at] = sets.decision
        for column in range(len(calibrated)):
            calibrated[column, at] = floats_in(core, CALIBRATED)[column]

        column, lane = cell(columns, row), lane_at(core, cell(label_lanes, row))
        y, score, outcome = cell(ys, row), 0.0, (math.nan, 0.0, 0.0)
        if column != UNLABELLED:
            score, outcome = (
                floats_in(core, SCORES)[column],
                outcome_of(core, column, lane.number, chosen),
            )
        if not intake.is_plain(core, key, due):
            outcomes.supply(core, 0, core.join.serial, lane.number, score, outcome)
            covered[at] = _join(core, home, done, key, state, y, time, due)
            continue
        note_unnamed(core, home, done, 0.0, sets.top)
        if column != UNLABELLED:
            slices.take_prediction(core, 0.0, sets.top)
            outcomes.take_class(core, y)
            advice.note_label(core, home, True)
        else:
            unchanged = home.number
        covered[at] = intake.learn_at_once(core, home, lane, done, score, outcome, lanes.learn)
    core.rows_done, core.unfinished = end, 0
    return total


@entry("void(given(i8), f8, f8, f8, f8[::1], b1[::1])")
def screen(
    addresses: np.ndarray,
    most: float,
    least_total: float,
    most_total: float,
    totals: np.ndarray,
    suspect: np.ndarray,
) -> None:
    """Mark the rows with a probability outside 0 to `most`, or a total outside its range.

    It takes as many rows at a time as there is room for in `totals`.
    """
    count, sums = len(suspect), floats_of(totals)
    for start in range(0, count, len(totals)):
        size = min(len(totals), count - start)
        for row in range(size):
            sums[row] = 0.0
        for address in addresses:
            values = shifted(pointer_at(address, np.float64, 8 * count), start)
            for row in range(size):
                value = values[row]
                sums[row] += value if (value >= 0) & (value <= most) else math.inf
        for row in range(size):
            suspect[np.uint64(start + row)] = (sums[row] < least_total) | (sums[row] > most_total)
