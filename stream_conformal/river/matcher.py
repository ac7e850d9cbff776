"""Finding the prediction that a label is for, when the label comes with features and no id."""

import logging
from array import array
from collections.abc import Callable, Hashable
from typing import Any

from .delay import REACH, Delay
from .features import fingerprint, same
from .likeness import Likeness, sketch_of

POINT, ANSWER, PROBABILITIES, LEVELS, DISTRIBUTION = 1, 2, 4, 8, 16
"""The forms of a prediction. Asking for each once, one after another, is one prediction."""

Snapshot = dict[Any, Any]
Withdraw = Callable[[int, bool], object]
Holds = Callable[[int], bool]

_PATIENCE = 100  # the predictions to wait before concluding that a label will not match
_PILE = 10  # the unmatched labels, and overdue predictions, that together are worth a warning
_UNMATCHED = (
    "Predictions are piling up unmatched, because learn_one gets other features than predict_one "
    "did (a scaler in front of the wrapper does this), or comes after max_pending or max_age. "
    "Late labels that cannot be paired by their order train the model but do not calibrate it. "
    "Pass the same id= to both calls, or wrap the whole pipeline."
)


def _key(x: Snapshot, group: Hashable) -> int:
    return int.from_bytes(fingerprint(x if group is None else x | {(): group})[:8], "little")


class Matcher:
    """Maps a label's features to the ticket of its prediction. O(features) amortised a call.

    A label takes the oldest equal prediction that is not overdue, or else the newest, and older
    equal ones are presumed lost. `Delay` says what is overdue. Where features are never equal,
    `Likeness` may still find the prediction.

    `withdraw(ticket, expired)` hears of each ticket that is given up, and `holds(ticket)` says
    whether one is still good. A pickle leaves both out, so call `bind` after loading.
    """

    is_unsure = False
    """Whether the last label found no prediction, though it may be for one that is waiting."""

    def __init__(self, limit: int, withdraw: Withdraw, holds: Holds) -> None:
        self.only: tuple[Snapshot, Hashable, int, int] | tuple[()] | None = None
        """While labels have caught up: None, or the `add` arguments of the one new prediction.

        Otherwise it is (). For speed, a caller may itself replace None with those arguments, and
        put None back when their label comes. Such a pair does not affect the estimated delay.
        """
        self._limit, self._delay = limit, Delay()
        self._likeness, self._sketches = Likeness(), array("d")
        # Predictions are numbered. These four columns start at number `_first`.
        self._keys = array("Q")
        self._groups: list[Hashable] = []
        self._tickets: list[int | None] = []  # None once it is no longer waiting
        self._next_equal = array("q")  # a ring for each key: the newest leads to the oldest
        self._newest: dict[int, int] = {}  # by key
        self._first = self._oldest = self._made = self._waiting = 0
        self._forms = 0  # those asked for of the newest prediction, until a label comes
        # The last label's key, number and sketch, if it was in order, and if any key was equal.
        self._found: tuple[int, int | None, float | None, bool, bool] | None = None
        self._misses = self._misses_in_a_row = self._late_misses = self._longest_wait = 0
        self._has_warned = False
        self.bind(withdraw, holds)

    def bind(self, withdraw: Withdraw, holds: Holds) -> None:
        """Set the two callables, as after unpickling."""
        self._withdraw, self._holds = withdraw, holds

    def __getstate__(self) -> dict[str, Any]:
        return {name: v for name, v in vars(self).items() if name not in ("_withdraw", "_holds")}

    def __len__(self) -> int:
        return self._waiting + bool(self.only)

    def make_room(self) -> None:
        """Give up the oldest prediction if another would pass the limit."""
        if len(self) >= self._limit:
            self._file_only()
            self._tidy(self._limit - 1)

    def add(self, x: Snapshot, group: Hashable, ticket: int, form: int) -> None:
        """Remember a prediction. `x` may be kept, so it must not change afterwards."""
        if self.only is None:
            self.only = x, group, ticket, form
            return
        self._file_only()
        key = _key(x, group)
        earlier = self._tickets[-1] if self._forms and not self._forms & form else None
        if earlier is None or key != self._keys[-1]:
            self._file(key, x, group, ticket, form)
            return
        self._forms |= form
        if form == ANSWER or not self._holds(earlier):
            self._tickets[-1], ticket = ticket, earlier
        self._give_up(ticket, False)

    def only_ticket(self, x: Snapshot, group: Hashable) -> int | None:
        """Return the ticket of `only` if a label is plainly for it. That needs no fingerprint."""
        only = self.only
        return only[2] if only and group in (None, only[1]) and same(only[0], x) else None

    def find(self, x: Snapshot, group: Hashable) -> int | None:
        """Return the ticket that a label is for. Nothing is used up until `settle`."""
        self._file_only()
        key, first, due = _key(x, group), self._first, self._delay.due
        front = self._oldest if due is None else due
        is_front = False
        if first <= front < self._made:
            front_key, front_group = self._keys[front - first], self._groups[front - first]
            if group is None and front_group is not None and _key(x, front_group) == front_key:
                key = front_key
            is_front = key == front_key
        in_order = is_front and due is not None
        number = self._choose(key)
        if in_order and number != due and self._tickets[front - first] is None:
            number = None  # its own was given up, and taking another's would shift all the rest
        is_equal, sketch, alike = number is not None or in_order, None, None
        if not (is_equal and self._likeness.is_idle):
            sketch = sketch_of(x)
            alike = None if is_equal else self._likeness.guess(sketch, self._sketches, self._made)
        if alike is not None and self._tickets[alike - first] is not None:
            key, number, in_order = self._keys[alike - first], alike, alike == due
        self._found = key, number, sketch, in_order, is_equal
        return None if number is None else self._tickets[number - first]

    def settle(self) -> bool:
        """Commit the last `find`, and say whether it failed on what seems a late label.

        The model has learnt since such a label's prediction, so a new one cannot stand in for it.
        """
        if self._found is None:
            return False
        (key, number, sketch, in_order, is_equal), self._found = self._found, None
        self._forms, backlog = 0, self._waiting - self._misses
        if sketch is not None:
            self._likeness.note(sketch, not is_equal, backlog, self._sketches, self._made)
        self.is_unsure = number is None and self._likeness.is_unsure
        is_stray = number is None and self._likeness.are_late and backlog > 0
        if number is not None:
            while (oldest := self._pop(key))[0] != number:
                self._give_up(oldest[1], True)
            self._longest_wait = max(self._longest_wait, self._made - number)
            self._misses_in_a_row = 0
        elif not in_order:
            self._note_miss(backlog)
        if number is not None or in_order or self._delay.due is None:
            self._delay.note(key, in_order, self._keys, self._made)
        if number is None and not self._waiting and not in_order:
            self._delay.note_shortage(key, self._made)
        self._tidy(self._limit)
        self._warn_of_a_pile()
        self.only = None if self._delay.due == self._made else ()
        return is_stray

    def _choose(self, key: int) -> int | None:
        if (newest := self._newest.get(key)) is None:
            return None
        earliest, chosen, number = self._delay.earliest(self._made), None, newest
        while True:
            number = self._next_equal[number - self._first]
            ticket = self._tickets[number - self._first]
            if ticket is not None and self._holds(ticket):
                chosen = number
                if number >= earliest:
                    return chosen
            if number == newest:
                # With none left to give, forget them now rather than check them for each label.
                while chosen is None and key in self._newest:
                    self._pop(key)
                return chosen

    def _file_only(self) -> None:
        if only := self.only:
            self.only = ()
            self._file(_key(only[0], only[1]), *only)

    def _file(self, key: int, x: Snapshot, group: Hashable, ticket: int, form: int) -> None:
        number, ring = self._made, self._next_equal
        ring.append(number)
        if (newest := self._newest.get(key)) is not None:
            ring[-1], ring[newest - self._first] = ring[newest - self._first], number
        self._newest[key] = number
        self._keys.append(key)
        self._sketches.append(sketch_of(x))
        if len(self._sketches) > REACH + REACH // 4:
            del self._sketches[:-REACH]
        self._groups.append(group)
        self._tickets.append(ticket)
        self._made, self._waiting, self._forms = number + 1, self._waiting + 1, form
        self._tidy(self._limit)

    def _pop(self, key: int) -> tuple[int, int | None]:
        """Remove the oldest prediction with this key, and return its number and ticket."""
        newest, first, ring = self._newest[key], self._first, self._next_equal
        number = ring[newest - first]
        ring[newest - first] = ring[number - first]
        if number == newest:
            del self._newest[key]
        ticket, self._tickets[number - first] = self._tickets[number - first], None
        self._waiting -= 1
        return number, ticket

    def _give_up(self, ticket: int | None, expired: bool) -> None:
        if ticket is not None and self._holds(ticket):
            self._withdraw(ticket, expired)

    def _tidy(self, most: int) -> None:
        """Keep to `most` tickets, and drop the rows that are no longer needed."""
        while self._oldest < self._made:
            row = self._oldest - self._first
            if self._tickets[row] is not None:
                # One that waits for ever would otherwise keep every later row.
                is_ancient = self._made - self._oldest > 2 * (self._limit + REACH)
                if self._waiting <= most and not is_ancient:
                    break
                self._give_up(self._pop(self._keys[row])[1], True)
            self._oldest += 1
        spare = min(self._oldest, self._made - 2 * REACH) - self._first
        if spare > len(self._keys) // 4:
            del self._keys[:spare], self._groups[:spare]
            del self._tickets[:spare], self._next_equal[:spare]
            self._first += spare

    def _note_miss(self, backlog: int) -> None:
        # Each miss accounts for one waiting prediction. If more are waiting, labels are late.
        never_matches = self._misses_in_a_row >= _PATIENCE and not self._likeness.are_late
        self._misses_in_a_row += backlog > 0
        if backlog > 1:
            self._late_misses += 1
        elif backlog == 1 and never_matches and self._tickets[-1] is not None:
            # Each label follows its prediction and none matches, as behind a scaler. The
            # prediction that the caller now makes afresh stands in for one that was waiting.
            self._give_up(self._pop(self._keys[-1])[1], False)
            return
        self._misses += backlog > 0

    def _warn_of_a_pile(self) -> None:
        # Either sign is harmless alone: labels with no prediction, or predictions with no label.
        if self._has_warned or self._late_misses < _PILE:
            return
        # Until something matches, the usual wait is unknown, so more of the first is needed.
        needed = min(max(_PATIENCE, self._waiting / 2), 10 * _PATIENCE)
        if self._longest_wait or self._late_misses >= needed:
            overdue = self._made - 2 * self._longest_wait - _PATIENCE - self._oldest
            start = self._oldest - self._first
            rows = self._tickets[start : start + max(0, min(overdue, _PATIENCE))]
            if len(rows) - rows.count(None) >= _PILE:
                self._has_warned = True
                logging.getLogger("stream_conformal").warning(_UNMATCHED)
