"""Many events at once: the choice between the batch loop and single events, and the loop's driver.

Both give the same answers, so the choice is one of speed and of what the loop can do.
"""

import dataclasses
import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..jit import compiled
from ..kernel import batch, passes
from ..kernel.intake.event import LABELS, PREDICTS, STAMPED
from ..kernel.join.keys import NO_ID
from ..kernel.layout.core import FLAG
from ..kernel.layout.lane import STATES
from ..kernel.slices.places import ABSENT
from ..kernel.store import BLANK
from ..text import clock
from ..text.names import name_of
from .forecasts import forecast
from .intake import KEYED, Intake
from .keys import key_of_name, keys_of_names
from .panels import when_due
from .state import HOLDING, REARRANGING

LEAST_EVENTS = 48
"""Fewer events than this are not worth turning into columns."""

ROWS_AT_ONCE = 2**15
"""The rows of one compiled call, during which Ctrl-C is not heard."""

LEAST_FOR_PASSES = 2**16
"""A shorter table does not repay the compiling or loading of `kernel.passes`."""

NO_KEYS, NO_NUMBERS = np.array([NO_ID]), np.array([math.nan])

Contexts = Sequence[np.ndarray | None]
"""The values in each of the engine's columns of context, if the rows have any."""

_NO_CONTEXT = np.empty((0, 0))
_STATES = np.array(STATES, object)


class Columns(NamedTuple):
    """What every batch loop takes. A column of one item serves all rows."""

    does: np.ndarray
    keys: np.ndarray
    lanes: np.ndarray
    ys: np.ndarray
    times: np.ndarray
    dues: np.ndarray


def suits_loop(intake: Intake, columns: Columns) -> bool:
    """Say whether a batch loop can take these rows.

    Only Python can work out a custom regression score, or keep a label set for a later label. So a
    classifier's rows must not wait for one another.
    """
    if intake.scorer.compiles or not intake.state.settings.classifies:
        return intake.scorer.compiles
    has_id = columns.keys != NO_ID
    if not has_id.any():
        return True
    waits = (columns.does & PREDICTS == 0) | (np.isnan(columns.ys) & np.isnan(columns.dues))
    return not (
        (has_id & waits).any()
        or compiled(batch.count_waiting)(intake.state.store.address, columns.keys)
    )


def pieces(intake: Intake, columns: Columns, count: int, size: int) -> Iterator[slice]:
    """Yield the runs of rows to put through a batch loop, and collect the notices after each."""
    state, core = intake.state, intake.state.store.core
    state.check_sound()
    if len(columns.keys) > ROWS_AT_ONCE:
        is_new = (columns.keys != NO_ID) & (columns.does & PREDICTS > 0)
        waits = is_new & np.isnan(columns.ys) if (columns.does & PREDICTS).all() else False
        compiled(batch.make_room)(state.store.address, *map(np.count_nonzero, (is_new, waits)))
    core["rows_done"] = 0
    for start in range(0, count, size):
        yield slice(start, min(start + size, count))
        state.hear(0)


def contexts_of(contexts: Contexts, piece: slice) -> np.ndarray:
    """Return a piece's context as a batch loop takes it."""
    if not contexts:
        return _NO_CONTEXT
    block = np.empty((len(contexts), piece.stop - piece.start))
    for line, values in zip(block, contexts, strict=True):
        line[:] = ABSENT if values is None else values[piece]
    return block


def run_intervals(
    intake: Intake,
    columns: Columns,
    prediction: Sequence[np.ndarray],
    answers: list[np.ndarray],
    contexts: Contexts = (),
) -> None:
    """Fill `answers`: each row's lower and upper end, state, and whether it was covered.

    The last has a line for each end of each further level.
    """
    first, second = (*prediction, np.zeros(1))[:2]
    store, suits_passes = intake.state.store, _suits_passes(intake, columns)

    def take_rows(end: int, context: np.ndarray = _NO_CONTEXT) -> None:
        compiled(batch.intervals)(store.address, end, *columns, context, first, second, *answers)

    for piece in pieces(intake, columns, len(first), ROWS_AT_ONCE):
        if suits_passes:
            ring = store.lanes["ring"][lane := columns.lanes[0]]
            if room := int(store.core["size"] - ring["count"]):
                take_rows(min(piece.start + room, piece.stop))
            if ring["count"] == ring["values"]["size"] == store.core["size"]:
                rows = columns.ys, first, prediction[-1], np.empty(passes.CHUNK)
                compiled(passes.intervals)(store.address, piece.stop, lane, *rows, *answers[:4])
        if store.core["rows_done"] < piece.stop:
            take_rows(piece.stop, contexts_of(contexts, piece))


def _suits_passes(intake: Intake, columns: Columns) -> bool:
    """Say whether nothing but these rows' residuals will change one group's sliding window."""
    does, keys, lanes, ys, times, dues = columns
    if len(ys) < LEAST_FOR_PASSES or any(
        len(each) > 1 for each in (does, keys, lanes, times, dues)
    ):
        return False
    core, settings = intake.state.store.core, intake.state.settings
    is_bare = does[0] == PREDICTS | LABELS and keys[0] == NO_ID and np.isnan([times, dues]).all()
    slides = core["span"] == math.inf and not core["freezes"] and core["pace"]["leap"] <= 0
    is_left_alone = core["on_alarm"] == FLAG or not core["watching"]
    has_extras = core["further"] or core["side"] or core["tails"] == 2 or core["context_width"]
    return bool(is_bare and slides and is_left_alone and not (has_extras or settings.method.steps))


def take_one(
    intake: Intake,
    does: int,
    key: int,
    group: Hashable,
    event: tuple[Any, dict[str, Any], Any],
    time: float,
    due: float,
    context: dict[str, Any],
    target: float = math.nan,
) -> Any:
    """Take a row as a single event. Return its answer, or for a label whether it was covered."""
    y_pred, inputs, y = event
    if does & PREDICTS:
        # With no id at all, a classifier's event can take the intake's one-call path.
        does, id = (does, None) if key == NO_ID else (does | KEYED, key)
        row = does, y_pred, y, id, group, time, inputs, due
        if target == target:
            return forecast(intake, target, *row, context=context or None)
        return intake.predict(*row, context=context or None)
    return intake.observe(key, y, time, does | KEYED, due)


@dataclasses.dataclass
class Events:
    """Events that came as text, in order, with an item in each list for each."""

    ids: list[Any]
    groups: list[Any]
    predictions: dict[str, list[Any]]
    """By the name of each part that the score reads. The first is None for a label alone."""
    ys: list[Any]
    mentions_label: np.ndarray
    """Whether each has a place for a label, though that may be empty."""
    times: np.ndarray
    dues: np.ndarray
    targets: np.ndarray
    stamped: list[bool]
    """Whether each time is only that of arrival. It may be left empty if none is."""
    time_style: int
    describe_gap: Callable[[bool], str]
    """Says what an event with no prediction lacks, given whether it mentions a label."""
    context: dict[str, list[Any]] = dataclasses.field(default_factory=dict)


def take_events(
    intake: Intake, events: Events, on_bad_event: Callable[[int, str], None]
) -> tuple[Sequence[int], list[list[Any]]]:
    """Return the positions of the good predictions, and columns of their answers.

    Those are the lower ends, upper ends, states and `level_columns`, or the label sets.
    """
    if intake.state.clock[0] == clock.NEVER:
        intake.state.time_style = events.time_style
    if intake.scorer.compiles and len(events.ids) >= LEAST_EVENTS:
        answers = intake.state.turn(HOLDING, _take_together, intake, events)
        if answers is not None:
            return answers
    return _take_singly(intake, events, on_bad_event)


def _take_together(intake: Intake, events: Events) -> tuple[Sequence[int], list[list[Any]]] | None:
    """Return None, having changed nothing, if any event may be bad."""
    state, count = intake.state, len(events.ids)
    parts = {name: np.array(values, float) for name, values in events.predictions.items()}
    ys, first_part = np.array(events.ys, float), next(iter(events.predictions))
    predicts = ~np.isnan(parts[first_part])
    others = count - np.count_nonzero(predicts)
    if others and others != events.predictions[first_part].count(None):
        return None
    if (intake.scorer.suspects(parts) & predicts).any() or np.isinf(ys).any():
        return None
    positions = np.flatnonzero(predicts).tolist() if others else range(count)
    keys, labels = keys_of_names(events.ids), events.mentions_label
    if (~predicts & ((keys == NO_ID) | ~labels)).any():
        return None
    named = list(map(events.groups.__getitem__, positions)) if others else events.groups
    spelt = {text: state.groups.spelt(text) for text in dict.fromkeys(named)}
    groups, codes = list(spelt.values()), np.zeros(len(named), np.int64)
    if len(groups) > 1:
        codes[:] = [*map({text: code for code, text in enumerate(spelt)}.__getitem__, named)]
    placement, dues, targets = None, events.dues, events.targets[predicts]
    if not np.isnan(targets).all():
        times = events.times[predicts]
        if not ((times < targets) & (targets < math.inf)).all():
            return None
        placement, codes = state.groups.panels.place(groups, codes, times, targets)
        groups = list(placement.leads)
        dues = np.where(predicts & (ys == ys), when_due(dues, events.targets), dues)
    if codes.min(initial=0) < 0 or state.context.objection(events.context):
        return None
    if any(group not in state.groups.numbers for group in groups):
        keeps = (labels | (keys != NO_ID))[predicts].all()
        is_timed = not intake.needs_time or state.clock[0] != clock.NEVER
        if not (keeps and is_timed and len(groups) <= state.groups.room):
            return None
    does = PREDICTS * predicts + LABELS * labels + STAMPED * np.array(events.stamped or [False])
    lanes = np.full(count, BLANK)
    with state.groups.placing(placement):
        lanes[predicts] = np.array(state.change(state.groups.open, groups), np.int64)[codes]
    contexts: Contexts = ()
    if events.context and len(named):
        contexts = state.turn(REARRANGING, state.context.admit_lists, events.context, predicts)
    columns = Columns(does.astype(np.int8), keys, lanes, ys, events.times, dues)
    return positions, state.change(_run_events, intake, columns, list(parts.values()), contexts)


def _run_events(
    intake: Intake, columns: Columns, prediction: list[np.ndarray], contexts: Contexts
) -> list[list[Any]]:
    state, count, predicts = intake.state, len(columns.ys), columns.does & PREDICTS > 0
    written = [np.empty(count, kind) for kind in (float, float, np.int8, np.int8)]
    further = np.empty((2 * state.store.further, count))
    run_intervals(intake, columns, prediction, [*written, further], contexts)
    lowers, uppers, states, _ = written
    answers = [lowers[predicts], uppers[predicts], _STATES[states[predicts]]]
    answers += [further[place][predicts] for place in state.settings.level_columns.values()]
    return [column.tolist() for column in answers]


def _take_singly(
    intake: Intake, events: Events, on_bad_event: Callable[[int, str], None]
) -> tuple[list[int], list[list[Any]]]:
    positions, answers = [], []
    first_part, spelt = next(iter(events.predictions)), intake.state.groups.spelt
    times, dues = events.times.tolist(), events.dues.tolist()
    targets = events.targets.tolist()
    firsts, mentions_label = events.predictions[first_part], events.mentions_label.tolist()
    is_untimed = np.isnan([events.times, events.dues, events.targets]).all()
    is_bare = intake.classifies and not events.context and bool(is_untimed)

    def take_row(position: int, does: int, group: Hashable) -> Any:
        key = key_of_name(name_of(events.ids[position]))
        if not does & PREDICTS and (key == NO_ID or not does & LABELS):
            raise ValueError(events.describe_gap(does & LABELS > 0))
        does += STAMPED * bool(events.stamped and events.stamped[position])
        inputs = {name: values[position] for name, values in events.predictions.items()}
        event = inputs.pop("y_pred", None), inputs, events.ys[position]
        when = times[position], dues[position]
        context = {name: values[position] for name, values in events.context.items()}
        return take_one(intake, does, key, group, event, *when, context, targets[position])

    for position, id in enumerate(events.ids):
        first, y, group = firsts[position], events.ys[position], events.groups[position]
        does = PREDICTS * (first is not None) + LABELS * mentions_label[position]
        group = None if group is None else spelt(group)
        try:
            if is_bare and id is None and does & PREDICTS:
                answer = intake.predict(does, first, y, None, group)
            else:
                answer = take_row(position, does, group)
        except ValueError as error:
            on_bad_event(position, str(error))
            continue
        if does & PREDICTS:
            positions.append(position)
            answers.append(answer)
    if intake.state.settings.classifies:
        return positions, [answers]
    columns = [[getattr(a, name) for a in answers] for name in ("lower", "upper", "state")]
    places = intake.state.settings.level_columns.values()
    return positions, columns + [[a.further[1][place] for a in answers] for place in places]
