"""The batch loops. They put rows through the intake, and hold no rules of their own.

Each takes the rows from `core.rows_done` up to `end`. A column of one item applies to all rows.
`contexts` has a line for each column of context, or none, and starts with the first of those rows.
"""

from typing import Any

import numpy as np

from ..jit import entry, inlined, locates, step
from ..jit.pointers import Record
from . import intake, mail, prefetching
from . import lane as lanes
from .intake.event import PREDICTS
from .join import entries, index
from .join.entries import FREE
from .layout.alerts import BLOCK
from .layout.core import CORE
from .memory import core_at, lane_at

_IN_CACHE = 50_000  # the most entries that stay in the processor's cache without prefetching
_AHEAD = 12  # the rows between prefetching a key's cell and reading it

ROWS = "i8, i8, given(i1), given(i8), given(i8), given(f8), given(f8), given(f8)"
ROWS += ", given(f8, 2)"


@step
def need_join(
    core: Record, end: int, does: np.ndarray, keys: np.ndarray, times: np.ndarray, dues: np.ndarray
) -> None:
    """Load the parts that these rows may reach. A full column is assumed to hold something."""
    all_do = PREDICTS
    for row in range(core.rows_done, end) if len(does) > 1 else range(1):
        all_do &= does[np.uint64(row)]
    joins = len(keys) > 1 or len(dues) > 1 or not intake.is_plain(core, keys[0], dues[0])
    intake.need_join(core, joins, len(times) > 1 or times[0] == times[0], True, not all_do)


@locates(CORE)
def open_batch(address: int) -> int:
    core = core_at(address)
    intake.need_rules(core, BLOCK)
    core.in_batch, core.outcome_count = 1, 0
    mail.check_read(core)
    intake.make_room(core)
    return address


@inlined
def cell(column: np.ndarray, row: int) -> Any:
    # Unsigned, or numba would check for an index that counts from the end.
    return column[np.uint64(row & -int(len(column) > 1))]


@inlined
def begin(core: Record, keys: np.ndarray, time: float, row: int) -> int:
    key = cell(keys, row)
    if row + _AHEAD < len(keys):
        index.expect(core, keys[row + _AHEAD])
    intake.arrive(core, key, time)
    return key


@inlined
def give_context(core: Record, contexts: np.ndarray, case: int) -> None:
    for place in range(len(contexts)):
        core.given[place] = contexts[place, case]


@entry(f"void({ROWS}, given(f8), given(f8), f8[::1], f8[::1], i1[::1], i1[::1], f8[:, ::1])")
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
    further_ends: np.ndarray,
) -> None:
    """Take rows under a built-in regression score. `numbers` has their lanes."""
    need_join(core_at(address), end, does, keys, times, dues)
    core = open_batch(address)
    core.unfinished, core.is_given, start = 1, len(contexts), core.rows_done
    for row in range(start, end):
        give_context(core, contexts, row - start)
        at = np.uint64(row)
        done, time, lane = cell(does, row), cell(times, row), lane_at(core, cell(numbers, row))
        key, prediction = begin(core, keys, time, row), (firsts[at], cell(seconds, row))
        if not done & PREDICTS and row + _AHEAD // 2 < len(keys) and core.join.slots > _IN_CACHE:
            index.expect_entry(core, keys[row + _AHEAD // 2])
        if core.lane_count > prefetching.LANES_IN_CACHE and row + _AHEAD < len(numbers):
            prefetching.expect_lanes(core, numbers[row + _AHEAD // 2], numbers[row + _AHEAD])
        y, due = ys[at], cell(dues, row)
        answer = intake.take(core, lane, done, key, prediction, y, time, due, lanes.learn)
        lowers[at], uppers[at], states[at], covered[at] = answer
        for place in range(len(further_ends)):
            further_ends[place, at] = core.further_ends[place]
    core.rows_done, core.unfinished = end, 0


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
    """Return how many of these keys have entries in the join."""
    core, count = core_at(address), 0
    index.make_room(core, 1)
    for key in keys:
        count += index.OPEN <= index.get(core, key)[0] <= index.DORMANT
    return count
