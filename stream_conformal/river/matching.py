"""Finding the prediction that was issued for a label that comes with features and no id."""

import collections
import itertools
import math
from collections.abc import Callable, Hashable
from typing import Any

from ..engine.engine import ALL
from ..engine.pending import Ticket
from ..engine.roster import Roster
from ..text import clock
from .features import Features, fingerprint, same

POINT, ANSWER, PROBABILITIES, LEVELS, DISTRIBUTION = 1, 2, 4, 8, 16
"""The forms of a prediction. Asking for each once, one after another, is one prediction."""

Snapshot = dict[Any, Any]
Entry = tuple[Snapshot, Ticket, int]
"""Features, ticket, and a bit for each form in which the prediction was asked for."""

_RECENT_COUNT, _RECENT_VALUES = 1024, 32_768
"""The most predictions, and feature values in all, that are kept whole."""

_PATIENCE = 100
"""The predictions to wait before concluding that a label will not match."""

_PILE = 10
"""The unmatched labels, and overdue predictions, that together are worth a warning."""

_UNMATCHED = (
    "Predictions are piling up unmatched, because learn_one gets other features than predict_one "
    "did (a scaler in front of the wrapper does this), or comes after max_pending or max_age. "
    "Pass the same id= to both calls, or wrap the whole pipeline."
)
_AMBIGUOUS = (
    "Predictions with equal features are piling up, and each label is scored against the oldest. "
    "If some never get a label, pass the same id= to predict_one and learn_one."
)


def _key(x: Snapshot, group: Hashable) -> bytes:
    return fingerprint(x if group is None else x | {(): group})


class Outstanding:
    """Predictions waiting for a label with equal features, of which the oldest matches first.

    The newest wait in `recent` with a copy of their features, so a label that comes in order costs
    one comparison. The rest are `filed` under a fingerprint, whose size is fixed. O(features).
    """

    def __init__(self, roster: Roster) -> None:
        self.roster = roster
        self.only: Entry | tuple[()] | None = None
        """The one prediction of a plain loop. None if there is none, and () if there are more."""
        self.recent: collections.deque[Entry] = collections.deque()
        self.filed: collections.OrderedDict[Hashable, tuple[int, float, Ticket]] = (
            collections.OrderedDict()
        )
        """Serial number, time and ticket, under a fingerprint or (fingerprint, turn)."""
        self._turns: dict[bytes, list[int]] = {}
        """The oldest and next turn of each fingerprint that repeats. Turn 0 is the bare one."""
        self._by_group: collections.Counter[Hashable] = collections.Counter()
        self._limit = roster.settings.max_pending
        self._clock = clock.NEVER
        self._serial = self._longest_wait = self._first_backlog = 0
        self._misses = self._late_misses = 0

    def count(self, group: Hashable = ALL) -> int:
        """Return how many are waiting. It only reads, so another thread may call it."""
        whole = [only] if (only := self.only) else list(self.recent)
        if group is ALL:
            return len(whole) + len(self.filed)
        return self._by_group[group] + sum(entry[1][0] == group for entry in whole)

    def add(self, x: Snapshot, ticket: Ticket, form: int) -> None:
        if self.only is None:
            self.only = x, ticket, form
            return
        if self.only:
            self._widen()
        recent = self.recent
        # The point and then the interval, for the same features, are one prediction and not two.
        if recent and not recent[-1][2] & form:
            features, earlier, forms = recent[-1]
            if earlier[0] == ticket[0] and same(features, x):
                recent[-1] = x, ticket if form == ANSWER else earlier, forms | form
                return
        recent.append((x, ticket, form))
        count = len(recent)
        if count > _RECENT_COUNT or (count * len(x) > _RECENT_VALUES and count > 1):
            self._file_oldest()
        if len(recent) + len(self.filed) > self._limit:
            self._expire_oldest()

    def first(self, x: Features) -> Entry | None:
        """Return the oldest of several predictions, if it is kept whole and has these features."""
        if self.recent and not self.filed and type(x) is dict and same(self.recent[0][0], x):
            return self.recent[0]
        return None

    def drop_first(self) -> Ticket:
        ticket = self.recent.popleft()[1]
        if not (self.recent or self.filed):
            self.only = None
        return ticket

    def claim(
        self, x: Snapshot, group: Hashable, y: Any, check: Callable[[Any, Ticket], object]
    ) -> Ticket | None:
        """Remove and return the prediction for these features, unless `check` refuses `y`."""
        if self.only is None:
            return None
        self._widen()
        recent, filed = self.recent, self.filed
        key: Any = _key(x, group) if filed else None
        if key not in filed and key not in self._turns:
            if recent and (group is None or group == recent[0][1][0]) and same(recent[0][0], x):
                check(y, recent[0][1])
                self._note_match(self._serial, 1)
                self._serial += 1
                return self.drop_first()
            newest = self._file_all()
            key = key or _key(x, group)
            if key not in filed and key not in self._turns:
                self._miss(newest)
                return None
        turns = self._turns.get(key)
        name = (key, turns[0]) if turns and turns[0] else key
        serial, _, ticket = filed[name]
        check(y, ticket)
        self._note_match(serial, turns[1] - turns[0] if turns else 1)
        self._remove(name)
        return ticket

    def advance(self, now: float) -> None:
        """Follow the engine's clock, and drop whatever has waited longer than `max_age`."""
        max_age = self.roster.pending.max_age
        if max_age < math.inf and now > self._clock:
            self._file_all()
            self._clock = now
            while self.filed and now - next(iter(self.filed.values()))[1] > max_age:
                self._expire_oldest()

    def _widen(self) -> None:
        if only := self.only:
            self.only = ()
            self.recent.append(only)

    def _file_oldest(self) -> Hashable:
        x, ticket, _ = self.recent.popleft()
        name: Hashable
        name = key = _key(x, ticket[0])
        if key in self.filed or key in self._turns:
            turns = self._turns.setdefault(key, [0, 1])
            name = key, turns[1]
            turns[1] += 1
        self.filed[name] = self._serial, self._clock, ticket
        self._serial += 1
        self._by_group[ticket[0]] += 1
        return name

    def _file_all(self) -> Hashable:
        self._widen()
        newest = None
        while self.recent:
            newest = self._file_oldest()
        return newest

    def _remove(self, name: Any) -> Hashable:
        """Drop the oldest prediction of some fingerprint, and return its group."""
        group = self.filed.pop(name)[2][0]
        self._by_group[group] -= 1
        key = name[0] if type(name) is tuple else name
        if turns := self._turns.get(key):
            turns[0] += 1
            if turns[0] == turns[1]:
                del self._turns[key]
        if not (self.recent or self.filed):
            self.only = None
        return group

    def _expire_oldest(self) -> None:
        if not self.filed:
            self._file_oldest()
        self.roster.count("expired", self._remove(next(iter(self.filed))))

    def _note_match(self, serial: int, equals: int) -> None:
        wait = self._serial + len(self.recent) - serial
        if wait > self._longest_wait:
            self._longest_wait = wait
        self._first_backlog = self._first_backlog or wait
        if equals > self._first_backlog + 10 * _PATIENCE:
            self.roster.warn_once(_AMBIGUOUS)
        self._check_pile()

    def _miss(self, newest: Hashable) -> None:
        # Each miss accounts for one waiting prediction. If more are waiting, labels are late.
        backlog = len(self.filed) - self._misses
        if backlog > 1:
            self._late_misses += 1
            self._check_pile()
        elif self._misses >= _PATIENCE and not self._longest_wait and type(newest) is bytes:
            # Each label follows its prediction and none has ever matched, as behind a scaler.
            self._remove(newest)
            return
        self._misses += backlog > 0

    def _check_pile(self) -> None:
        # Either sign is harmless alone: labels with no prediction, or predictions with no label.
        # Until something matches, the usual wait is unknown, so more of the first is needed.
        unknown = min(max(_PATIENCE, len(self.filed) / 2), 10 * _PATIENCE)
        if self._late_misses >= (_PILE if self._longest_wait else unknown):
            overdue = self._serial + len(self.recent) - 2 * self._longest_wait - _PATIENCE
            for serial, _, _ in itertools.islice(self.filed.values(), _PILE - 1, _PILE):
                if serial < overdue:
                    self.roster.warn_once(_UNMATCHED)
