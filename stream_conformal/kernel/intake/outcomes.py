"""From a label that has met its prediction to the lane that learns it, now or when it is due."""

import math

import numpy as np

from ...formulas.scores import is_covered
from ...jit import inlined, locates, part, step
from ...jit.pointers import Pointer, Record, shifted
from .. import lane as lanes
from .. import scoring, slices
from ..join import entries, expiry, queue, sample
from ..join.entries import DOUBTED, QUEUED
from ..join.keys import NO_ID
from ..layout.core import CORE
from ..layout.join import OUTCOME
from ..layout.lane import LANE
from ..memory import address_in, floats, lane_at, reserve
from ..sets import advice
from ..sets.case import lesson_of
from ..slices import classes
from .event import PRIVATE, STAMPED

UNLABELLED = -1
"""What `covered` is for an event with no label, or whose label met no prediction."""

OUTCOME_FLOATS = OUTCOME.itemsize // 8


@locates(OUTCOME)
def _supplied(core: Record, number: int) -> int:
    width = OUTCOME_FLOATS + core.lesson_at
    return address_in(core.outcomes, number * width, width)


@inlined
def _supplied_memo(core: Record, number: int) -> Pointer:
    width = OUTCOME_FLOATS + core.lesson_at
    return shifted(floats(core.outcomes), number * width + OUTCOME_FLOATS)


@step
def supply(
    core: Record,
    place: int,
    serial: int,
    lane: int,
    residual: float,
    outcome: tuple[float, float, float],
) -> None:
    """Say what the coming label means for one prediction, whose memo is in place.

    Call it for each that the label may answer, in order, with `place` counting from 0.
    """
    reserve(core.outcomes, (place + 1) * (OUTCOME_FLOATS + core.lesson_at))
    given, memo = _supplied(core, place), _supplied_memo(core, place)
    given.serial, given.lane, given.residual = serial, lane, residual
    given.y, given.lower, given.upper = outcome
    for index in range(core.lesson_at):
        memo[index] = core.memo[index]
    core.outcome_count = place + 1


@inlined
def _outcome_of(
    core: Record, prediction: Record, y: float
) -> tuple[int, float, float, float, float]:
    """Return the lane, residual, label and interval. Supplied outcomes are in order of serial."""
    event = core.event
    while event.next_outcome < core.outcome_count:
        given = _supplied(core, event.next_outcome)
        if given.serial > prediction.serial:
            break
        event.next_outcome += 1
        if given.serial == prediction.serial:
            memo = _supplied_memo(core, event.next_outcome - 1)
            for index in range(core.lesson_at):
                core.memo[index] = memo[index]
            return int(given.lane), given.residual, given.y, given.lower, given.upper
    residual = scoring.apply(core.formula, y, 0.0, 0.0, prediction.first, prediction.second)[0]
    return prediction.lane, residual, y, prediction.lower, prediction.upper


@inlined
def _is_doubted(core: Record) -> bool:
    """Say whether the event is part of a leap ahead. One that has no time is not."""
    event = core.event
    return core.pace.leap > 0 and (event.time == event.time or event.does & STAMPED != 0)


@inlined
def take_class(core: Record, label: float) -> None:
    """Put a classifier's label in place, beside its prediction's memo."""
    core.label_class = classes.place_of(core, label)
    if core.sets.advises:
        lesson_of(core).label = label


@inlined
def judge_kept(core: Record, slot: int, y: float) -> None:
    entries.recall_memo(core, slot)
    judge(core, entries.at(core, slot), y, True)


@step
def judge(core: Record, prediction: Record, y: float, learns: bool) -> None:
    """Judge the event's label against a prediction whose memo is in place, and hand it in."""
    event, figures = core.event, entries.home_of(core, prediction).figures
    if y != y:
        figures.skipped += 1
        return
    label = y
    number, residual, y, lower, upper = _outcome_of(core, prediction, y)
    if event.covered:
        event.covered = is_covered(y, lower, upper)
    if not learns:
        return
    slices.take_prediction(core, prediction.first, prediction.second)
    if core.classifies:
        take_class(core, label)
    due, key, serial = event.due, prediction.key, prediction.serial
    fair = not event.does & PRIVATE  # an adapter corrects for lost predictions itself
    if due == math.inf or residual != residual:
        figures.skipped += 1
    elif due != due and not _is_doubted(core):
        learn(core, lane_at(core, number), key, serial, fair, residual, y, lower, upper)
    elif due - (core.clock + max(core.pace.leap, 0.0)) > core.max_age:
        expiry.warn(core)
        figures.expired += 1
    elif not sample.admits(core, key):
        figures.expired += 1
    else:
        outcome = core.outgoing
        outcome.key, outcome.serial, outcome.lane = key, serial, number
        outcome.first, outcome.second, outcome.lower, outcome.upper = residual, y, lower, upper
        outcome.content = np.float32(core.point).view(np.int32)
        outcome.label_class = core.label_class
        _put_off(core, outcome, due)


@step
def _put_off(core: Record, outcome: Record, due: float) -> None:
    doubted = _is_doubted(core)
    slot = entries.add(core, outcome, DOUBTED if doubted else QUEUED)
    if doubted:
        entries.at(core, slot).next, core.doubted = core.doubted, slot
        # Just before its own time, so that an event at that time sees a label that came at once.
        earliest = math.nextafter(core.clock + core.pace.leap, -math.inf)
        due = due if due > earliest else earliest
    queue.push(core, slot, due)


@inlined
def deliver(core: Record, slot: int) -> None:
    """Learn a queued outcome, and free it."""
    outcome = entries.at(core, slot)
    entries.recall_memo(core, slot)
    core.point, core.label_class = np.int32(outcome.content).view(np.float32), outcome.label_class
    entries.free(core, slot)
    lane, key, serial = lane_at(core, outcome.lane), outcome.key, outcome.serial
    learn(
        core, lane, key, serial, True, outcome.first, outcome.second, outcome.lower, outcome.upper
    )


@part("void(Core, Lane, i8, i8, b1, f8, f8, f8, f8)", Core=CORE, Lane=LANE)
def learn(
    core: Record,
    lane: Record,
    key: int,
    serial: int,
    fair: bool,
    residual: float,
    y: float,
    lower: float,
    upper: float,
) -> None:
    home, tells = lane_at(core, lane.home), serial >= core.history.handover.serial
    if key != NO_ID:
        sample.note_delay(core, serial)
    if fair and key != NO_ID and not sample.uses(core, key):
        home.figures.expired += 1
        core.counts.late_labels += 1
    elif serial < home.fresh_from:
        advice.note_label(core, home, False)
        lanes.count_outdated(core, lane, (y, lower, upper), tells)
    else:
        core.last_learnt = lane.number
        advice.note_label(core, home, True)
        lanes.learn(core, lane, residual, (y, lower, upper), tells)


@inlined
def learn_plain(
    core: Record, lane: Record, residual: float, outcome: tuple[float, float, float], _: bool
) -> None:
    """Do `lanes.learn` for a plain event, without compiling it again."""
    y, lower, upper = outcome
    learn(core, lane, NO_ID, core.join.serial, False, residual, y, lower, upper)
