"""From the probabilities of the case in hand to its set, for single events and tables alike."""

import numpy as np

from ...formulas.label_scores import accumulate, choose
from ...jit import inlined, step
from ...jit.pointers import Pointer, Record, move
from .. import ends
from .. import lane as lanes
from ..chance import derive, uniform
from ..intake.event import REVISES
from ..layout.lane import WARMING_UP
from ..layout.sets import COMPLEMENT, CUMULATIVE
from ..mail import MOST_CHANGES
from ..memory import lane_at
from . import advice
from .case import (
    CLASSES,
    GIVEN,
    LANES,
    ORDER,
    OWN_SCORES,
    SCORES,
    THRESHOLDS,
    TIES,
    floats_in,
    integers_in,
)

_DRAWS = -2  # keeps these random draws independent of the lane's others
_FLOAT_BITS = 2**52 - 1


@inlined
def answer(core: Record, home: Record, does: int, members: Pointer) -> int:
    """Choose the set and give any advice. Return the state, which may be `UNSETTLED`."""
    state = find_thresholds(core, home)
    if state != lanes.UNSETTLED:
        choose_set(core, home, does, members)
    return state


@inlined
def find_thresholds(core: Record, home: Record) -> int:
    """Put each class's threshold in place, and return the state."""
    return _thresholds_by_class(core) if core.sets.by_class else _one_threshold(core, home)


@inlined
def choose_set(core: Record, home: Record, does: int, members: Pointer) -> None:
    sets = core.sets
    count, given, scores = sets.count, floats_in(core, GIVEN), floats_in(core, SCORES)
    if sets.formula == COMPLEMENT:
        scores[count] = 1.0
    elif sets.formula == CUMULATIVE:
        _accumulate(core, home, does)
    else:
        move(scores, floats_in(core, OWN_SCORES), count + 1)
    thresholds = floats_in(core, THRESHOLDS)
    sets.size = choose(given, scores, thresholds, count, sets.allow_empty != 0, members)
    sets.is_open = scores[count] <= thresholds[count]
    if sets.advises:
        advice.advise(core, home)


@inlined
def _one_threshold(core: Record, home: Record) -> int:
    sets, state = core.sets, lanes.prepare(core, home)
    if state != lanes.UNSETTLED:
        threshold = ends.accepted(core, home, 0.0)[1]
        if threshold != sets.threshold or sets.filled <= sets.count:
            thresholds = floats_in(core, THRESHOLDS)
            for column in range(sets.count + 1):
                thresholds[column] = threshold
            sets.threshold, sets.filled = threshold, sets.count + 1
    return state


@step
def _thresholds_by_class(core: Record) -> int:
    """Return the worst state among the lanes of the listed classes."""
    given, thresholds = floats_in(core, GIVEN), floats_in(core, THRESHOLDS)
    worst, is_settled = -1, True
    for column in range(core.sets.count + 1):
        if not core.in_batch and (core.is_refilling or core.mail_count >= MOST_CHANGES):
            return lanes.UNSETTLED
        state, thresholds[column] = _threshold_of(core, integers_in(core, LANES)[column])
        is_settled &= state != lanes.UNSETTLED
        if column < core.sets.count and given[column] == given[column]:
            worst = max(worst, state)
    if not is_settled:
        return lanes.UNSETTLED
    return worst if worst >= 0 else WARMING_UP


@step
def _threshold_of(core: Record, number: int) -> tuple[int, float]:
    """Return the state and threshold of a class's lane, and put its memo in place."""
    lane = lane_at(core, number)
    state = lanes.prepare(core, lane)
    return state, 0.0 if state == lanes.UNSETTLED else ends.accepted(core, lane, 0.0)[1]


@step
def _accumulate(core: Record, home: Record, does: int) -> None:
    sets, ties, classes = core.sets, floats_in(core, TIES), integers_in(core, CLASSES)
    # Each prediction of a group has draws of its own, so that equal cases are not tied.
    key = derive(derive(home.salt, _DRAWS), home.issued - (does & REVISES != 0))
    for column in range(sets.count):
        ties[column] = uniform(key, classes[column])
    share = uniform(key, -2) if sets.randomised else np.nan
    given, order = floats_in(core, GIVEN), integers_in(core, ORDER)
    scores = floats_in(core, SCORES)
    accumulate(given, ties, sets.count, order, share, sets.penalty, sets.free, scores)


@inlined
def outcome_of(
    core: Record, column: int, lane: int, members: Pointer
) -> tuple[float, float, float]:
    """Judge the label in a column, which is the last if the model left it out.

    `lane` is the one that will learn it, and its memo is put in place.
    """
    sets = core.sets
    threshold = _threshold_of(core, lane)[1] if sets.by_class else sets.threshold
    inside = floats_in(core, SCORES)[column] <= threshold
    for member in range(0 if sets.allow_empty else sets.size):
        inside |= members[member] == column
    is_listed = column < sets.count and floats_in(core, GIVEN)[column] >= 0
    return as_outcome(inside, is_listed, sets.size)


@inlined
def as_outcome(covered: bool, is_listed: bool, size: int) -> tuple[float, float, float]:
    """Spell a set's result as a label and an interval whose width is the set's size.

    A set that covers a label only by being open has told nothing, so it counts as unbounded.
    """
    return (0.0 if covered else -1.0), 0.0, np.inf if covered and not is_listed else float(size)


@step
def content_of(core: Record) -> float:
    """Return a number for the case's probabilities, whatever the order of its columns."""
    given, classes, total = floats_in(core, GIVEN), integers_in(core, CLASSES), np.uint64(0)
    for column in range(core.sets.count):
        if given[column] > 0:
            mixed = np.int64(np.uint64(given[column] * 2.0**50) * np.uint64(classes[column] | 1))
            total += np.uint64(mixed ^ (mixed >> 29))
    return float(total & np.uint64(_FLOAT_BITS))
