"""The one way into an engine. Python checks an event here, and `kernel.intake` gives it meaning."""

import functools
import math
import weakref
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from ..formulas.scores import Score
from ..jit import compiled
from ..kernel import single
from ..kernel.ids import key_of
from ..kernel.intake.event import LABELS, PREDICTS
from ..kernel.intake.outcomes import UNLABELLED
from ..kernel.join.entries import NONE
from ..kernel.join.keys import NO_ID
from ..kernel.layout.lane import STATES
from ..kernel.single import ARRIVED, IN_CONTEXT, NUMBERED, SUPPLIED, UNLOCKED
from ..kernel.store import BLANK
from ..results.records import Interval
from ..support import checks
from ..text import clock, units
from .context import checked
from .groups import group_key
from .intervals import Intervals
from .panels import when_due
from .pending import Pending
from .sets import Sets
from .state import CHANGING, HOLDING, REARRANGING, State
from .tickets import IntervalTicket, Outcome

KEYED, UNSCORED = 512, 1024
"""Further bits of what an event does: its id is a key already, and its prediction has no score."""

NO_INPUTS: Mapping[str, Any] = {}
NAN = math.nan
_UNKNOWN = object()
_LABELS_AT_ONCE = 2**15  # between two chances for Ctrl-C

Reply = tuple[int, float, float, int, int]
"""What `kernel.single.take` returns: news, lower, upper, state and covered."""


def _as_key(does: int, id: Any) -> tuple[int, int]:
    if does & KEYED:
        return does, id
    if type(id) is int and -(2**63) <= id < 2**63:
        return does | NUMBERED, id
    return does, key_of(id)


class Intake:
    """Takes predictions and labels from the engine's own methods and from every adapter.

    Times are in the ticks of `text.clock`, with NaN for none. `does` holds the bits of
    `kernel.intake.event`.
    """

    def __init__(self, state: State) -> None:
        self.state = state
        settings, score = state.settings, state.settings.score
        self.scorer: Any = (
            Intervals(state, score) if isinstance(score, Score) else Sets(state, score)
        )
        self.pending = Pending(state, self.scorer)
        self.needs_time = settings.window.ticks < math.inf or settings.max_age is not None
        self._compiles: bool = self.scorer.compiles
        self._classifies = settings.classifies
        self._is_brief = isinstance(self.scorer, Sets) and self.scorer.is_brief
        self.is_bare = isinstance(score, Score) and self._compiles
        self.is_bare &= not (getattr(score, "inputs", ()) or getattr(score, "positive", ()))
        self._address, self._lanes = state.store.address, state.groups.numbers
        self._take: Any = functools.partial(Intake._load_and_take, weakref.proxy(self))
        self._places = settings.level_places
        self._first_serial: Any = state.store.view("event", "first_serial")

    def become(self, new: State) -> None:
        """Take over a state with other settings. Others keep the objects that they have."""
        self.state.become(new)
        fresh = Intake(self.state)
        vars(self.scorer).update(vars(fresh.scorer))
        fresh.scorer, fresh._take = self.scorer, self._take
        fresh.pending = Pending(self.state, self.scorer)
        vars(self).update(vars(fresh))

    def ticks(self, time: clock.Time | None) -> float:
        """Convert an event's time. Alarms will spell times as the first one was spelt."""
        if time is None:
            return NAN
        moment, now = clock.ticks(time), self.state.clock[0]
        if abs(moment - now) < units.NEAR:
            return moment
        if now == clock.NEVER:
            self.state.time_style = units.spelling(time)
        return units.ticks_near(time, now)

    def predict(
        self,
        does: int,
        y_pred: Any,
        y: Any = None,
        id: Hashable = None,
        group: Any = None,
        time: float = NAN,
        inputs: Mapping[str, Any] = NO_INPUTS,
        due: float = NAN,
        point: float | None = None,
        context: Any = None,
    ) -> Any:
        """Return a prediction's answer, and take its label if it has one, at once or when `due`.

        `point` becomes the `y_pred` of its ticket, under a score that reads none.
        """
        key = NO_ID
        if id is not None:
            does, key = _as_key(does, id)
        if self.is_bare and type(y_pred) is float and y_pred - y_pred == 0.0 and not inputs:
            first, second = y_pred, 0.0
        else:
            if (
                self._is_brief
                and id is None
                and context is None
                and time != time
                and due != due
                and not inputs
                and (answer := self.scorer.take(does, y_pred, y, group)) is not None
            ):
                return answer
            if does & UNSCORED:
                prediction = NAN, self.scorer.check(1.0, inputs)[1]
            else:
                prediction = self.scorer.check(y_pred, inputs)
            if not self._compiles:
                y = None if y is None else self.scorer.check_label(y, prediction)
                does |= IN_CONTEXT * (context is not None)
                event = does, key, group_key(group), prediction, y, time, due, point
                return self.in_context(context, self._predict_in_python, *event)
            first, second = self.scorer.as_numbers(prediction)
        if y is None:
            y = NAN
        elif type(y) is not float or y - y != 0.0:
            y = self._label_as_number(self.scorer.check_label(y))
        if context is not None or self._places:
            numbers, turn = (first, second, y, time, due), self.state.turn
            answer = turn(CHANGING, self._answer, does, key, group, numbers, point, context)
            if answer is _UNKNOWN:
                return self.in_context(
                    context, self._answer, does | IN_CONTEXT, key, group, numbers, point, None
                )
            return answer
        _, lower, upper, state, _ = self._send(does, key, group, first, second, y, time, due, point)
        return Interval(lower, upper, STATES[state]) if first == first else self.scorer.unscored()

    def _answer(
        self, does: int, key: int, group: Any, event: tuple[float, ...], detail: Any, context: Any
    ) -> Any:
        """Answer with the lock held, since context and further levels pass through the core."""
        if context is not None:
            if type(context) is not dict or not self.state.context.write(context):
                return _UNKNOWN
            does |= IN_CONTEXT
        _, lower, upper, state, _ = self._send_locked(does, key, group, event, detail)
        if event[0] != event[0]:
            return self.scorer.unscored()
        further = (self._places, self.state.further_ends.tolist()) if self._places else None
        return Interval(lower, upper, STATES[state], further)

    def forecast(
        self,
        target: float,
        does: int,
        y_pred: Any,
        y: Any,
        id: Hashable,
        series: Any,
        time: float,
        inputs: Mapping[str, Any] = NO_INPUTS,
        due: float = NAN,
        context: Any = None,
    ) -> Any:
        """Call `predict` for a forecast of the `target` time, in the group of its steps ahead."""
        groups, has_label = self.state.groups, not checks.is_missing(y)

        def work() -> Any:
            placement = groups.panels.place_one(group_key(series), time, target)
            [group], when = placement.leads, float(when_due(due, target)) if has_label else due
            with groups.placing(placement):
                return self.predict(does, y_pred, y, id, group, time, inputs, when, None, context)

        return self.state.turn(HOLDING, work)

    def ask(self, work: Callable[[Hashable], Any], group: Any, context: Any, *times: Any) -> Any:
        """Call `work` with the group of a case that is not learnt, given its time and target."""
        state, (time, target) = (
            self.state,
            (NAN if t is None else units.ticks_near(t, self.state.clock[0]) for t in times),
        )

        def at_its_time() -> Any:
            key = group_key(group)
            if target == target:
                [key] = state.groups.panels.place_one(key, time, target).leads
            state.groups.check_not_series(key)
            state.ahead[0] = time - state.clock[0] if time > state.clock[0] > clock.NEVER else 0.0
            try:
                return work(key)
            finally:
                state.ahead[0] = 0.0

        return self.in_context(context, at_its_time)

    def in_context(self, context: Any, work: Callable[..., Any], *arguments: Any) -> Any:
        """Make a change for a case of which `context` is known, unless that is None."""
        if context is None:
            return self.state.turn(CHANGING, work, *arguments)
        if type(context) is dict:
            result = self.state.turn(CHANGING, self._in_known_context, context, work, arguments)
            if result is not _UNKNOWN:
                return result
        return self.state.turn(HOLDING, self._in_new_context, checked(context), work, arguments)

    def _in_known_context(self, context: Any, work: Callable[..., Any], arguments: Any) -> Any:
        state = self.state
        if not state.context.write(context):
            return _UNKNOWN
        try:
            state.has_context = True
            return work(*arguments)
        finally:
            state.has_context = False

    def _in_new_context(self, context: Any, work: Callable[..., Any], arguments: Any) -> Any:
        state = self.state
        before = state.context.to_plain()
        state.turn(REARRANGING, state.context.admit_row, context)
        try:
            return state.change(self._in_known_context, context, work, arguments)
        except ValueError:
            state.turn(REARRANGING, state.context.restore, before)  # a refusal changes nothing
            raise

    def observe(
        self, id: Hashable, y: Any, time: float = NAN, does: int = LABELS, due: float = NAN
    ) -> bool | None:
        """Take a label, and return whether every prediction that it met had covered it."""
        does, key = _as_key(does, id)
        if not self._compiles:
            y = self.scorer.check_label(y)
            return self.state.change(self._observe_in_python, does, key, y, time, due)
        if type(y) is not float or y - y != 0.0:
            y = self._label_as_number(self.scorer.check_label(y))
        covered = self._send(does, key, None, 0.0, 0.0, y, time, due, None)[4]
        return None if covered == UNLABELLED else covered > 0

    def _send(
        self,
        does: int,
        key: int,
        group: Any,
        first: float,
        second: float,
        y: float,
        time: float,
        due: float,
        detail: Any,
    ) -> Reply:
        """Put one event through the kernel: with no lock, if one compiled call will do."""
        if time != time and detail is None:
            try:
                lane = self._lanes[group] if does & PREDICTS else BLANK
            except (KeyError, TypeError):
                pass
            else:
                reply = self._take(
                    self._address, does | UNLOCKED, key, lane, first, second, y, time, due
                )
                if not reply[0] or not self.state.catch_up(reply[0]):
                    return reply
        event = first, second, y, time, due
        return self.state.turn(CHANGING, self._send_locked, does, key, group, event, detail)

    def _send_locked(
        self, does: int, key: int, group: Any, event: tuple[float, ...], detail: Any
    ) -> Reply:
        try:
            lane = self._lanes[group]
        except (KeyError, TypeError):
            lane = self._lane_for(does, key, group, event[3])
        if detail is not None:
            self.pending.attach(detail)
        take, (first, second, y, time, due) = self._take, event
        while True:
            reply = take(self._address, does, key, lane, first, second, y, time, due)
            if not (reply[0] and self.state.hear(reply[0])):
                return reply
            does |= ARRIVED

    def _load_and_take(self, *arguments: Any) -> Reply:
        self._take = compiled(single.take)
        return self._take(*arguments)

    def _lane_for(self, does: int, key: int, group: Any, time: float) -> int:
        """Return an event's lane, which is opened only if the event will leave something in it."""
        if not does & PREDICTS:
            return BLANK
        group = group_key(group)
        self.state.groups.check_not_series(group)
        if group in self._lanes or not (key != NO_ID or does & (LABELS | NUMBERED)):
            return self.state.groups.number_of(group)
        self.check_timed(time)
        return self.state.groups.open([group])[0]

    def check_timed(self, time: float) -> None:
        if self.needs_time and time != time and self.state.clock[0] == clock.NEVER:
            raise ValueError("a timed window or max_age needs each event's time")

    def _label_as_number(self, y: Any) -> float:
        return NAN if y is None else self.scorer.label_as_number(y)

    def _predict_in_python(
        self,
        does: int,
        key: int,
        group: Any,
        prediction: Any,
        y: Any,
        time: float,
        due: float,
        point: float | None,
    ) -> Any:
        """Answer a classifier's prediction or a custom score's, and supply its label's outcomes."""
        scorer, pending = self.scorer, self.pending
        has_id = key != NO_ID or does & NUMBERED
        lane = self._lanes.get(group) or self._lane_for(does, key, group, time)
        if time == time and not does & ARRIVED:
            self.arrive(does, key, time)
        newest = pending.newest(does, key) if has_id else NONE
        earlier = [] if newest == NONE else pending.ticket_of_group(newest, lane)
        early = None if newest == NONE else pending.early_label(newest)
        if self._classifies:
            ticket = scorer.issue(prediction, group, does)
        else:
            ticket = scorer.issue(prediction, group)
            if point is not None and not scorer.score.reads_y_pred:
                ticket.y_pred = point
        if y is not None:
            if earlier:
                self._supply(earlier, y)
            self._supply_outcome(len(earlier), pending.next_serial, scorer.judge(ticket, y))
        elif has_id:
            pending.attach(ticket)
            if early is not None:
                self._supply_early(ticket, early)
        event = *scorer.as_numbers(prediction, has_id), self._label_as_number(y), time, due
        if self._is_brief and y is not None:
            scorer.expect_again(prediction, y)
        self._take_supplied(does | ARRIVED, key, lane, event)
        return earlier[0][1].answer if earlier and self._first_serial[0] >= 0 else ticket.answer

    def arrive(self, does: int, key: int, time: float) -> None:
        """Move the clock, with the lock held, for an event that will be sent as `ARRIVED`."""
        self.state.hear(compiled(single.arrive)(self._address, does, key, time))

    def _observe_in_python(
        self,
        does: int,
        key: int,
        y: Any,
        time: float,
        due: float,
        tickets: Iterable[tuple[int, Any]] | None = None,
    ) -> bool | None:
        pending = self.pending
        if y is not None:
            found = dict(pending.tickets(pending.newest(does, key)) if tickets is None else tickets)
            self._supply(found.items(), y)  # first, so that a refused label changes nothing
            if tickets is None and time == time and self.state.settings.max_age is not None:
                # If those expire as the clock moves, the label may meet others.
                self.arrive(does, key, time)
                does, left = does | ARRIVED, dict(pending.tickets(pending.newest(does, key)))
                if not left.keys() <= found.keys():
                    self._supply(left.items(), y)
            if not self._compiles:
                pending.attach(y)
        covered = self._take_supplied(
            does, key, BLANK, (0.0, 0.0, self._label_as_number(y), time, due)
        )
        return None if covered == UNLABELLED else covered > 0

    @functools.cached_property
    def _supply_one(self) -> Any:
        return compiled(single.supply)

    def _supply(self, tickets: Iterable[tuple[int, Any]], y: Any) -> None:
        for place, (serial, ticket) in enumerate(tickets):
            self._supply_outcome(place, serial, self.scorer.judge(ticket, y))

    def _supply_outcome(self, place: int, serial: int, outcome: Outcome) -> None:
        lane, residual, y, lower, upper, memo = outcome
        if memo:
            self.state.memo[:] = memo
        self._supply_one(self._address, place, serial, lane, residual, y, lower, upper)

    def _supply_early(self, ticket: Any, y: Any) -> None:
        try:
            outcome = self.scorer.judge(ticket, y)
        except ValueError as error:  # too late to refuse, and the prediction is not at fault
            self.state.notices.unannounced.append(f"Skipped an early label: {error}")
            outcome = BLANK, NAN, NAN, NAN, NAN, b""
        self._supply_outcome(0, self.pending.next_serial, outcome)

    def _take_supplied(self, does: int, key: int, lane: int, event: tuple[float, ...]) -> int:
        reply = self._take(self._address, does | SUPPLIED, key, lane, *event)
        if reply[0]:
            self.state.hear(reply[0])
        return reply[4]

    def flush(self) -> None:
        """Learn every queued label."""
        self.state.change(self._flush)

    def _flush(self) -> None:
        core = self.state.store.core
        more = core["join"]["queued"] or core["pace"]["votes"]
        while more:
            more = self.state.hear(compiled(single.flush)(self._address, _LABELS_AT_ONCE))

    # What follows is for adapters that keep predictions under ids of their own, or learn from them.

    def tickets(self, id: Hashable, does: int = LABELS) -> dict[int, IntervalTicket]:
        """Return the predictions that a label for this id may answer, by serial number."""
        pending = self.pending
        return self.state.change(lambda: dict(pending.tickets(pending.newest(*_as_key(does, id)))))

    def observe_against(
        self, tickets: Mapping[int, IntervalTicket], id: Hashable, y: Any, time: float, does: int
    ) -> bool | None:
        """Take a label as `observe` does, but judge it against these revisions of its tickets."""
        event = *_as_key(does, id), y, time, NAN, tickets.items()
        return self.state.change(self._observe_in_python, *event)

    def knows(self, id: Hashable, does: int = LABELS) -> bool:
        """Say whether anything is waiting under this id."""
        return self.state.read(self.pending.newest, *_as_key(does, id)) != NONE

    def withdraw(self, id: int, expired: bool) -> None:
        """Drop the one prediction under a private id, if it is still there."""
        self.state.change(self.pending.withdraw, id, expired)

    def count(self, name: str, more: int = 1) -> None:
        """Add to one of the engine's `COUNTS`."""
        self.state.change(np.add.at, self.state.store.cores["counts"][name], 0, more)

    def warn_once(self, message: str) -> None:
        self.state.change(self.state.notices.warn_once, message)
