"""Python's view of what is waiting in the compiled join."""

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..jit import compiled
from ..kernel import backlog
from ..kernel.intake.event import PRIVATE
from ..kernel.join.entries import EARLY, ECHO, FREE, LENT, NONE, REPLACED, WAITING
from ..kernel.layout.lane import STATES
from ..kernel.single import NUMBERED
from ..results.records import Interval
from .intervals import Intervals
from .sets import Sets
from .state import State
from .tickets import IntervalTicket


class Entry(NamedTuple):
    """The fields of `kernel.layout.ENTRY` that `backlog.read` gives."""

    next: int
    kind: int
    serial: int
    lane: int
    state: int
    first: float
    second: float
    lower: float
    upper: float


class Pending:
    """Finds tickets and early labels. The join itself decides what becomes of them."""

    def __init__(self, state: State, scorer: Intervals | Sets) -> None:
        self._state, self._scorer, self._address = state, scorer, state.store.address
        self._serial: Any = state.store.view("join", "serial")
        self._slots: Any = state.store.view("join", "slots")
        self.held = 0, -1
        """The private id and serial number of the last label set that was held."""

    @functools.cached_property
    def _newest(self) -> Any:
        return compiled(backlog.newest)

    @property
    def next_serial(self) -> int:
        return self._serial[0]

    def newest(self, does: int, id: int) -> int:
        """Return the slot of the newest entry that an event would meet, or `NONE`."""
        return self._newest(self._address, does, id)

    def _read(self, slot: int) -> Entry:
        return Entry(*compiled(backlog.read)(self._address, slot))

    def _ticket(self, entry: Entry) -> Any:
        """Return the ticket of the entry that has just been read."""
        state, scorer = self._state, self._scorer
        if not (isinstance(scorer, Intervals) and scorer.compiles):
            return state.details[entry.serial]
        y_pred, inputs = scorer.from_numbers(entry.first, entry.second)
        answer = Interval(entry.lower, entry.upper, STATES[entry.state])
        y_pred = state.details.get(entry.serial, y_pred)
        group = state.groups.keys[entry.lane]
        return IntervalTicket(group, y_pred, inputs, answer, state.memo.tobytes())

    def tickets(self, newest: int) -> Iterator[tuple[int, Any]]:
        """Yield the serial number and ticket of each prediction that a label may answer."""
        if newest == NONE:
            return
        slot, entry = NONE, self._read(newest)
        if entry.kind in (EARLY, LENT):
            return
        oldest, found = entry.next, False
        if entry.kind != REPLACED or not compiled(backlog.is_dormant)(self._address, newest):
            while slot != newest:
                slot = entry.next
                entry = self._read(slot)
                if entry.kind in (WAITING, ECHO) or (
                    entry.kind == REPLACED
                    and not found
                    and compiled(backlog.is_in_order)(self._address, slot)
                ):
                    found = True
                    yield entry.serial, self._ticket(entry)
        if not found:
            entry = self._read(oldest)
            yield entry.serial, self._ticket(entry)

    def ticket_of_group(self, newest: int, lane: int) -> list[tuple[int, Any]]:
        """Return the serial number and ticket of one group's waiting prediction, if any."""
        slot = compiled(backlog.entry_of_group)(self._address, newest, lane)
        if slot == NONE:
            return []
        entry = self._read(slot)
        return [(entry.serial, self._ticket(entry))]

    def early_label(self, newest: int) -> Any:
        """Return the label that is waiting in this slot, or None."""
        entry = self._read(newest)
        return self._state.details[entry.serial] if entry.kind in (EARLY, LENT) else None

    def withdraw(self, id: int, expired: bool) -> None:
        if (slot := self.newest(PRIVATE | NUMBERED, id)) != NONE:
            compiled(backlog.withdraw)(self._address, slot, expired)

    def attach(self, detail: Any) -> None:
        """Store a Python object with the next event, for as long as that event waits."""
        details = self._state.details
        if len(details) > 2 * self._slots[0] + 64:
            self._state.details = details = self.live_details()
        details[self._serial[0]] = detail

    def live_details(self) -> dict[int, Any]:
        details = self._state.details
        if not details:
            return {}
        entries = self._state.store.entries()[0]
        waits = (entries["kind"] > FREE) & (entries["kind"] <= WAITING)
        serials = sorted(entries["serial"][waits].tolist())
        return {serial: details[serial] for serial in serials if serial in details}
