"""What an event means. Single events and the batch loops all come through here.

An event `does` some of the things in `event`. It moves the `clock`, is answered if it predicts,
and goes to `predictions` or `labels` to be joined. Each label that has met its prediction reaches
its lane through `outcomes`.
"""

import math
from collections.abc import Callable

from ...formulas.scores import is_covered
from ...jit import inlined, need, part
from ...jit.pointers import Record
from .. import alerts, ends, scoring, slices
from .. import lane as lanes
from ..join import entries, expiry, index, queue
from ..join.entries import EARLY, LENT
from ..join.keys import NO_ID
from ..layout.core import CORE
from ..layout.lane import LANE
from . import clock, labels, outcomes, predictions
from .event import LABELS, PREDICTS, PRIVATE, STAMPED, note_unnamed
from .outcomes import UNLABELLED

Answer = tuple[float, float, int, int]
"""The lower and upper end, the lane's state, and whether the label was covered."""

Learn = Callable[..., None]
"""`outcomes.learn_plain`, or `lanes.learn` in a loop, which has a copy of its own for speed."""


@inlined
def need_rules(core: Record, events: int) -> None:
    """Load the parts that judge predictions and labels, if so many more events may reach them."""
    alerts.need_parts(core, events + core.join.slots)
    if core.context_width:
        need(slices.count_context)


@inlined
def need_join(core: Record, joins: bool, is_timed: bool, has_label: bool, is_lone: bool) -> None:
    """Load the parts for an event that is not plain, has a time, or is a label alone."""
    if is_timed:
        clock.need_parts()
    if joins or is_lone or is_timed:  # a leap of the clock makes any label wait
        need(join)
        if has_label or is_timed or core.join.counts[EARLY] + core.join.counts[LENT]:
            need(outcomes.learn)
    if is_lone:
        need(labels.take)


@inlined
def arrive(core: Record, key: int, time: float) -> None:
    """Start on an event. A time of NaN is none."""
    if time == time:
        clock.tick(core, time, key)


@inlined
def is_plain(core: Record, key: int, due: float) -> bool:
    """Say whether a prediction has nothing to be joined to, and its label nothing to wait for."""
    return (key == NO_ID) & (due != due) & (core.pace.leap <= 0)


@inlined
def take(
    core: Record,
    lane: Record,
    does: int,
    key: int,
    prediction: tuple[float, float],
    y: float,
    time: float,
    due: float,
    learn: Learn,
) -> Answer:
    """Answer and take in an event that has arrived, under a built-in score.

    If the state is `UNSETTLED`, nothing has been taken in.
    """
    if not does & PREDICTS:
        return join(core, lane, does, key, prediction, (0.0, 0.0, 0), y, time, due)
    state = lanes.prepare(core, lane)
    if state == lanes.UNSETTLED:
        return 0.0, 0.0, state, UNLABELLED
    first, second = prediction
    low, high = lanes.limits(core, lane, scoring.zero(core, first, second), prediction)
    residual, (lower, upper) = scoring.apply(core.formula, y, low, high, first, second)
    lower, upper = ends.limited(core, lower, upper)
    if not is_plain(core, key, due):
        return join(core, lane, does, key, prediction, (lower, upper, state), y, time, due)
    note_unnamed(core, lane, does, first, second)
    slices.take_prediction(core, first, second)
    covered = learn_at_once(core, lane, lane, does, residual, (y, lower, upper), learn)
    return lower, upper, state, covered


@inlined
def learn_at_once(
    core: Record,
    home: Record,
    lane: Record,
    does: int,
    residual: float,
    outcome: tuple[float, float, float],
    learn: Learn,
) -> int:
    """Learn a plain event's label, if it has one, and return whether it was covered."""
    y, lower, upper = outcome
    if y != y:
        home.figures.skipped += does & LABELS != 0
        return UNLABELLED
    slices.take_context(core, PREDICTS)
    learn(core, lane, residual, (y, lower, upper), True)
    return int(is_covered(y, lower, upper))


@part(
    "Tuple((f8, f8, i8, i8))(Core, Lane, i8, i8, UniTuple(f8, 2), Tuple((f8, f8, i8)), f8, f8, f8)",
    Core=CORE,
    Lane=LANE,
)
def join(
    core: Record,
    lane: Record,
    does: int,
    key: int,
    prediction: tuple[float, float],
    issued: tuple[float, float, int],
    y: float,
    time: float,
    due: float,
) -> Answer:
    """Take in an event that has its answer, which is replaced if the event is a duplicate."""
    event = core.event
    entry = event.entry
    entry.key, entry.serial, entry.lane, entry.recurs = key, core.join.serial, lane.number, 0
    entry.first, entry.second = prediction
    entry.lower, entry.upper, entry.state = issued
    event.y, event.due, event.does = y, due, does
    event.time = math.nan if does & STAMPED else time
    event.covered, event.next_outcome = UNLABELLED, 0
    slices.take_context(core, does & PREDICTS)
    if does & PREDICTS and is_plain(core, key, due):  # as in a table, it takes no serial number
        note_unnamed(core, lane, does, entry.first, entry.second)
        if y == y or does & LABELS:
            outcomes.judge(core, entry, y, True)
        return entry.lower, entry.upper, entry.state, event.covered
    if does & PREDICTS:
        core.counts.early_labels += (due < time) & (y == y)
        predictions.take(core, lane)
    else:
        labels.take(core)
    # An adapter keeps to the limit itself, but for one prediction that it labels at once.
    expiry.keep_within_limits(core, int(does & PRIVATE != 0))
    return entry.lower, entry.upper, entry.state, event.covered


@inlined
def make_room(core: Record) -> None:
    """Allocate for one more event that waits, so that a lack of memory finds nothing changed."""
    entries.make_room(core)
    index.make_room(core, 4)
    queue.make_room(core)
