"""The one way into an engine. Python checks an event here, and `kernel.intake` gives it meaning."""

import functools
import math
import weakref
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from ..formulas.scores import Score
from ..jit import compiled
from ..kernel import single
from ..kernel.ids import key_of
from ..kernel.intake.event import LABELS, PREDICTS, PRIVATE
from ..kernel.intake.outcomes import UNLABELLED
from ..kernel.join.entries import NONE
from ..kernel.join.keys import NO_ID
from ..kernel.layout.lane import STATES
from ..kernel.single import ARRIVED, IN_CONTEXT, NUMBERED, UNLOCKED
from ..kernel.store import BLANK
from ..results.records import Interval
from ..text import clock, units
from . import python_scores
from .groups import group_key
from .in_context import IS_NEW, in_context, in_known_context, in_new_context
from .intervals import Intervals
from .pending import Pending
from .sets import Sets
from .state import CHANGING, State
from .tickets import IntervalTicket

KEYED, UNSCORED = 512, 1024
"""More flags for `does`: the id is already a key, and the prediction has no score."""

NO_INPUTS: Mapping[str, Any] = frozendict()
NAN = math.nan
_LABELS_AT_ONCE = 2**15  # Ctrl-C can only land between two compiled calls

Reply = tuple[Any, ...]
"""What `kernel.single.take` returns: news, lower, upper, state and covered.

`Intake._send_locked` adds the ends of the further levels, if there are any.
"""


def _as_key(does: int, id: Any) -> tuple[int, int]:
    if does & KEYED:
        return does, id
    if type(id) is int and -(2**63) <= id < 2**63:
        return does | NUMBERED, id
    return does, key_of(id)


class Intake:
    """Takes predictions and labels from the engine's own methods and from every adapter.

    Times are in the ticks of `text.clock`, with NaN for none. `does` holds the flags of
    `kernel.intake.event`, which say what an event does.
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
        self.classifies = settings.classifies
        self.has_shortcut = isinstance(self.scorer, Sets) and not self.scorer.is_custom
        """Whether `Sets.take` may be tried."""
        self.is_bare = isinstance(score, Score) and self._compiles
        self.is_bare &= not (getattr(score, "inputs", ()) or getattr(score, "positive", ()))
        """Whether the score needs nothing but a finite `y_pred`."""
        self.address, self._lanes = state.store.address, state.groups.numbers
        self.take: Any = functools.partial(Intake._load_and_take, weakref.proxy(self))
        self._places = settings.level_places
        self.first_serial: Any = state.store.view("event", "first_serial")

    def become(self, new: State) -> None:
        """Switch to a state with other settings, in place, since adapters hold these objects."""
        self.state.become(new)
        fresh = Intake(self.state)
        vars(self.scorer).update(vars(fresh.scorer))
        fresh.scorer, fresh.take = self.scorer, self.take
        fresh.pending = Pending(self.state, self.scorer)
        vars(self).update(vars(fresh))

    def ticks(self, time: clock.Time | None) -> float:
        """Convert an event's time. Alarms will give times in the same form as the first one."""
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

        If the score reads no `y_pred`, as `cqr` does not, `point` is kept in its place.
        """
        key = NO_ID
        if id is not None:
            does, key = _as_key(does, id)
        if self.is_bare and type(y_pred) is float and y_pred - y_pred == 0.0 and not inputs:
            first, second = y_pred, 0.0
        else:
            if (
                self.has_shortcut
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
                return in_context(self.state, context, python_scores.predict, self, *event)
            first, second = self.scorer.as_numbers(prediction)
        if y is None:
            y = NAN
        elif type(y) is not float or y - y != 0.0:
            y = self.label_as_number(self.scorer.check_label(y))
        further = None
        if context is None and not self._places:
            reply = self._send(does, key, group, first, second, y, time, due, point)
        else:
            # Context and further levels pass through the core record, so they need the lock.
            # This is `in_context` written out, which saves each event a call.
            state, send = self.state, self._send_locked
            if context is not None:
                does |= IN_CONTEXT
            sent = does, key, group, (first, second, y, time, due), point
            reply = state.turn(CHANGING, in_known_context, state, context, send, sent)
            if reply is IS_NEW:
                reply = in_new_context(state, context, send, sent)
            if self._places:
                further = self._places, reply[5]
        if first != first:
            return self.scorer.unscored()
        return Interval(reply[1], reply[2], STATES[reply[3]], further)

    def observe(
        self, id: Hashable, y: Any, time: float = NAN, does: int = LABELS, due: float = NAN
    ) -> bool | None:
        """Take a label, and return whether every prediction that it met had covered it."""
        does, key = _as_key(does, id)
        if not self._compiles:
            y = self.scorer.check_label(y)
            return self.state.change(python_scores.observe, self, does, key, y, time, due)
        if type(y) is not float or y - y != 0.0:
            y = self.label_as_number(self.scorer.check_label(y))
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
        """Send one event to the kernel. It skips the lock if one compiled call is enough."""
        if time != time and detail is None:
            try:
                lane = self._lanes[group] if does & PREDICTS else BLANK
            except KeyError, TypeError:
                pass
            else:
                reply = self.take(
                    self.address, does | UNLOCKED, key, lane, first, second, y, time, due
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
        except KeyError, TypeError:
            lane = self.lane_for(does, key, group, event[3])
        if detail is not None:
            self.pending.attach(detail)
        take, (first, second, y, time, due) = self.take, event
        while True:
            reply = take(self.address, does, key, lane, first, second, y, time, due)
            if not (reply[0] and self.state.hear(reply[0])):
                return (*reply, self.state.further_ends.tolist()) if self._places else reply
            does |= ARRIVED

    def _load_and_take(self, *arguments: Any) -> Reply:
        self.take = compiled(single.take)
        return self.take(*arguments)

    @functools.cached_property
    def supply(self) -> Any:
        return compiled(single.supply)

    def lane_for(self, does: int, key: int, group: Any, time: float) -> int:
        """Return an event's lane. A new group is opened only by an id or a label."""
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

    def label_as_number(self, y: Any) -> float:
        return NAN if y is None else self.scorer.label_as_number(y)

    def arrive(self, does: int, key: int, time: float) -> None:
        """Move the clock, with the lock held, for an event that will be sent as `ARRIVED`."""
        self.state.hear(compiled(single.arrive)(self.address, does, key, time))

    def flush(self) -> None:
        """Learn every queued label."""
        self.state.change(self._flush)

    def _flush(self) -> None:
        core = self.state.store.core
        more = core["join"]["queued"] or core["pace"]["votes"]
        while more:
            more = self.state.hear(compiled(single.flush)(self.address, _LABELS_AT_ONCE))

    # The rest is for adapters that make up their own ids, or read the waiting predictions.

    def hold_set(self, id: int, y_pred: Any, group: Hashable) -> Any:
        """Issue a label set under a new id of the adapter's, with no time or context."""
        if self.has_shortcut:
            answer = self.state.turn(CHANGING, python_scores.hold, self, id, y_pred, group)
            if answer is not None:
                return answer
        return self.predict(PREDICTS | PRIVATE, y_pred, None, id, group)

    def settle_set(self, id: int, y: Hashable) -> bool | None:
        """Do `observe` for such an id, and a label that has been checked and is not missing."""
        return self.state.turn(CHANGING, python_scores.settle, self, id, y)

    def tickets(self, id: Hashable, does: int = LABELS) -> dict[int, IntervalTicket]:
        """Return the predictions that a label for this id may answer, by serial number."""
        pending = self.pending
        return self.state.change(lambda: dict(pending.tickets(pending.newest(*_as_key(does, id)))))

    def observe_against(
        self, tickets: Mapping[int, IntervalTicket], id: Hashable, y: Any, time: float, does: int
    ) -> bool | None:
        """Take a label as `observe` does, but judge it against these edited `tickets`."""
        event = *_as_key(does, id), y, time, NAN, tickets.items()
        return self.state.change(python_scores.observe, self, *event)

    def knows(self, id: Hashable, does: int = LABELS) -> bool:
        """Say whether anything is waiting under this id."""
        return self.state.read(self.pending.newest, *_as_key(does, id)) != NONE

    def withdraw(self, id: int, expired: bool) -> None:
        """Drop the prediction under an id that an adapter made up, if it is still waiting."""
        self.state.change(self.pending.withdraw, id, expired)

    def count(self, name: str, more: int = 1) -> None:
        """Add to one of the engine's `COUNTS`."""
        self.state.change(np.add.at, self.state.store.cores["counts"][name], 0, more)

    def count_stray_label(self) -> None:
        """Count a label whose prediction cannot be found, and wait no longer for a first one."""
        self.count("unmatched")
        alerts = self.state.store.cores["alerts"]
        self.state.change(np.put, alerts["has_waited"], 0, 1)
        self.state.change(np.put, alerts["trial_from"], 0, 0)

    def warn_once(self, message: str) -> None:
        self.state.change(self.state.notices.warn_once, message)
