"""The batch loops. They put rows through the intake, and hold no rules of their own.

Each takes the rows from `core.rows_done` up to `end`. A column of one item serves every row.
`contexts` has a line for each column of context, or none, and starts with the first of those rows.
"""

import math
from typing import Any

import numpy as np

from ..formulas.label_scores import choose
from ..jit import entry, inlined, locates
from ..jit.pointers import Record
from . import intake, mail, slices
from . import lane as lanes
from .intake import outcomes
from .intake.event import PREDICTS, note_unnamed
from .intake.outcomes import UNLABELLED
from .join import entries, index
from .join.entries import FREE
from .layout import CORE, OK
from .memory import core_at, lane_at
from .slices import classes as class_slices

_IN_CACHE = 50_000  # entries
_AHEAD = 12  # rows, between fetching a key's cell and needing it

_SHARED = "i8, i8, given(i1), given(i8), given(i8), given(f8), given(f8), given(f8)"
_SHARED += ", given(f8, 2)"


@locates(CORE)
def _open(address: int) -> int:
    core = core_at(address)
    core.in_batch, core.outcome_count = 1, 0
    mail.check_read(core)
    intake.make_room(core)
    return address


@inlined
def _cell(column: np.ndarray, row: int) -> Any:
    # Unsigned, or numba would check for an index that counts from the end.
    return column[np.uint64(row & -int(len(column) > 1))]


@inlined
def _begin(core: Record, keys: np.ndarray, time: float, row: int) -> int:
    key = _cell(keys, row)
    if row + _AHEAD < len(keys):
        index.expect(core, keys[row + _AHEAD])
    intake.arrive(core, key, time)
    return key


@inlined
def _give_context(core: Record, contexts: np.ndarray, case: int) -> None:
    for place in range(len(contexts)):
        core.given[place] = contexts[place, case]


@entry(f"void({_SHARED}, given(f8), given(f8), f8[::1], f8[::1], i1[::1], i1[::1])")
def intervals(
    address: int,
    end: int,
    does: np.ndarray,
    keys: np.ndarray,
    numbers: np.ndarray,
    ys: np.ndarray,
    times: np.ndarray,
    dues: np.ndarray,
    contexts: np.ndarray,
    firsts: np.ndarray,
    seconds: np.ndarray,
    lowers: np.ndarray,
    uppers: np.ndarray,
    states: np.ndarray,
    covered: np.ndarray,
) -> None:
    """Take rows under a built-in regression score. `numbers` has their lanes."""
    core = _open(address)
    core.unfinished, core.is_given, start = 1, len(contexts), core.rows_done
    for row in range(start, end):
        _give_context(core, contexts, row - start)
        at = np.uint64(row)
        done, time, lane = _cell(does, row), _cell(times, row), lane_at(core, _cell(numbers, row))
        key, prediction = _begin(core, keys, time, row), (firsts[at], _cell(seconds, row))
        if not done & PREDICTS and row + _AHEAD // 2 < len(keys) and core.join.slots > _IN_CACHE:
            index.expect_entry(core, keys[row + _AHEAD // 2])
        answer = intake.take(core, lane, done, key, prediction, ys[at], time, _cell(dues, row))
        lowers[at], uppers[at], states[at], covered[at] = answer
    core.rows_done, core.unfinished = end, 0


@entry(
    f"i8({_SHARED}, given(f8), given(f8), given(i8, 2), given(i8), given(i8), given(i8),"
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
    core = _open(address)
    core.unfinished, core.is_given = 1, len(contexts)
    classes, by_class, total = len(thresholds), class_lanes.shape[1] > 0, 0
    for case, row in enumerate(range(core.rows_done, end)):
        key = _begin(core, keys, _cell(times, row), row)
        _give_context(core, contexts, case)
        state = OK
        for column in range(classes if by_class else 0):
            if probabilities[case, column] == probabilities[case, column]:
                lane = lane_at(core, class_lanes[groups[row], column])
                state = max(state, lanes.prepare(core, lane))
                thresholds[column] = lanes.limits(core, lane, 0.0)[1]
        # The label's own lane goes last, so that its memo is the one in place.
        lane = lane_at(core, _cell(label_lanes, row))
        own_state = lanes.prepare(core, lane)
        threshold = lanes.limits(core, lane, 0.0)[1]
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
        done, due = _cell(does, row), _cell(dues, row)
        home = lane_at(core, _cell(numbers, row))
        top = tops[case]
        if intake.is_plain(core, key, due):
            note_unnamed(core, home, done, 0.0, top)
            slices.take_prediction(core, 0.0, top)
            if column != UNLABELLED:
                core.label_class = class_slices.place_of(core, _cell(ys, row))
            covered[row] = intake.learn_at_once(core, home, lane, done, score, outcome)
        else:
            outcomes.supply(core, 0, core.join.serial, lane.number, score, outcome)
            prediction, y, time = (_cell(contents, case), top), _cell(ys, row), _cell(times, row)
            issued = 0.0, 0.0, state
            covered[row] = intake.join(core, home, done, key, prediction, issued, y, time, due)[3]
    core.rows_done, core.unfinished = end, 0
    return total


@entry("void(i8, i8, i8)")
def make_room(address: int, ids: int, waiting: int) -> None:
    """Grow the join once for so many new ids, and not in many steps as they come."""
    core = core_at(address)
    index.make_room(core, min(ids, core.max_pending))
    entries.make_room_for(
        core, min(core.join.slots - core.join.counts[FREE] + waiting, core.max_pending)
    )


@entry("i8(i8, given(i8))")
def count_waiting(address: int, keys: np.ndarray) -> int:
    """Return how many of these keys have a chain."""
    core, count = core_at(address), 0
    index.make_room(core, 1)
    for key in keys:
        count += index.OPEN <= index.get(core, key)[0] <= index.DORMANT
    return count
