"""An engine's lanes by name, and the clock that they share."""

import collections
import functools
import math
import weakref
from collections.abc import Hashable, Iterable
from typing import Any

from ..formulas.label_scores import MAX_CLASSES
from ..jit import compiled
from ..kernel import single
from ..kernel.queue import ENTRY
from ..kernel.store import BLANK, contents
from ..text import clock
from .alarms import AlarmLog, logger
from .configure import new_store
from .keys import ClassKey, group_key, salts
from .lane import Channel, Lane
from .pending import Pending
from .settings import Settings

_SCORES_DRAWN_A_ROW = 400  # in the time that one row of a table takes as a single event


class Roster:
    """Everything that an engine knows."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.store = new_store(settings)
        self.groups: dict[Hashable, int] = {}
        self.classes: dict[Hashable, dict[Hashable, int]] = {}
        self.keys: dict[int, Hashable] = {}
        self.lanes: dict[Hashable, Lane] = {}
        """Made on demand, and dropped whenever a batch has moved the lanes on without them."""
        self.counts: collections.Counter[str] = collections.Counter()
        self.retired: dict[str, float] = {}
        self.alarms = AlarmLog()
        # Weak, so that a dropped engine frees its windows at once and not at some collection.
        self._self = weakref.proxy(self)
        on_expiry = functools.partial(Roster._note_expiry, self._self)
        self.pending = Pending(settings.max_pending, settings.max_age_ticks, self.counts, on_expiry)
        self.clock: Any = self.store.view("clock")
        self.time_style: int | None = None
        self.needs_time = settings.window.ticks < math.inf or settings.max_age is not None
        self._queued = self.store.view("queue", "count")
        self._out_of_order: Any = self.store.view("out_of_order")
        self._replayed = 0
        self._blank: Lane | None = None
        self._warned: set[str] = set()

    @functools.cached_property
    def channel(self) -> Channel:
        on_notices = functools.partial(Roster.publish, self._self)
        on_fault = functools.partial(Roster.drop_views, self._self)
        return Channel(self.store, self.settings.method.steers, on_notices, on_fault)

    def drop_views(self) -> None:
        self.lanes.clear()
        self._replayed = 0

    def prefers_events(self, rows: int) -> bool:
        """Say whether a small table should go a row at a time, and so spare the SortedLists.

        It does until such rows have cost as much as drawing the bands again would.
        """
        if not self.lanes:
            return False
        size = int(self.store.lanes["ring"]["count"][next(iter(self.lanes.values())).number])
        self._replayed += rows
        return self._replayed < size // _SCORES_DRAWN_A_ROW * (len(self.lanes) if rows < 100 else 1)

    def peek(self, key: Any) -> Lane:
        """Return the lane with this name, or a blank one. No lane is opened."""
        key = group_key(key)
        if lane := self.lanes.get(key):
            return lane
        number = self.number_of(key)
        if number is None:
            self._blank = self._blank or Lane(self.channel, BLANK)
            return self._blank
        lane = self.lanes[key] = Lane(self.channel, number)
        return lane

    def open(self, key: Any) -> Lane:
        """Return the lane with this name, opening it if it is new."""
        if isinstance(key, ClassKey):
            self.open_classes(key.group, [key.label])
        else:
            self.open_groups([group_key(key)])
        return self.peek(key)

    def number_of(self, key: Hashable) -> int | None:
        if isinstance(key, ClassKey):
            return self.classes.get(key.group, {}).get(key.label)
        return self.groups.get(key)

    def check_room(self, group: Hashable, now: float | None = None) -> None:
        """Refuse an event that would need a lane which cannot be opened."""
        if group not in self.groups:
            if len(self.groups) >= self.settings.max_groups:
                raise ValueError(self.no_room_for(group))
            if self.needs_time and now is None and self.clock[0] == clock.NEVER:
                raise ValueError("a timed window or max_age needs each event's time")

    def no_room_for(self, group: Hashable) -> str:
        return f"group {group!r} would pass max_groups={self.settings.max_groups:,}"

    def open_groups(self, groups: list[Hashable], now: float | None = None) -> list[int]:
        """Return the lane number of each of these distinct groups."""
        if new := [group for group in groups if group not in self.groups]:
            self.check_room(new[0], now)
            self.groups.update(zip(new, self._add(new), strict=True))
        return [self.groups[group] for group in groups]

    def open_classes(self, group: Hashable, labels: list[Hashable]) -> list[int]:
        """Return the lane number of each of these distinct classes."""
        known = self.classes.get(group, {})
        if new := [label for label in labels if label not in known]:
            if len(known) + len(new) > MAX_CLASSES:
                raise ValueError(
                    f"label {new[-1]!r} would pass the limit of {MAX_CLASSES:,} classes"
                )
            [home] = self.open_groups([group])
            numbers = self._add([ClassKey(group, label) for label in new])
            self.store.lanes["home"][numbers] = home
            self.classes[group] = known
            known.update(zip(new, numbers, strict=True))
        return [known[label] for label in labels]

    def _add(self, keys: list[Any]) -> list[int]:
        numbers = self.store.add(salts(self.settings.seed, keys)).tolist()
        self.keys.update(zip(numbers, keys, strict=True))
        return numbers

    def family(self, group: Hashable) -> list[int]:
        """Return the numbers of a group's own lane and its classes' lanes."""
        own = self.groups.get(group)
        return [] if own is None else [own, *list(self.classes.get(group, {}).values())]

    def close(self, groups: Iterable[Hashable]) -> None:
        numbers = []
        for group in groups:
            numbers += self.family(group)
            del self.groups[group]
            self.classes.pop(group, None)
            self.pending.by_group.pop(group, None)
        for number in numbers:
            key = self.keys.pop(number)
            self.lanes.pop(key, None)
            self.alarms.forget(key)
        self.store.remove(numbers)

    def count(self, figure: str, group: Hashable) -> None:
        """Add one to a figure of the group's own lane."""
        [number] = self.open_groups([group])
        self.store.lanes["figures"][figure][number] += 1

    def _note_expiry(self, group: Hashable) -> None:
        self.count("expired", group)
        self.warn_once(
            "Predictions have begun to expire before their labels came; status().expired counts "
            "them. If those labels will come, raise max_pending or max_age."
        )

    def warn_once(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            logger.warning(message)

    def ticks(self, time: clock.Time | None) -> float | None:
        """Convert an event's time. Alarms will spell times as the first one was spelt."""
        if time is None:
            return None
        now = clock.ticks(time)
        if self.clock[0] == clock.NEVER:
            self.time_style = clock.spelling(time)
        return now

    def advance(self, now: float) -> None:
        """Move the clock forward, learning queued labels and expiring predictions on the way."""
        if now < self.clock[0]:
            self._out_of_order[0] += 1
            now = self.clock[0]
        if self._queued[0]:
            self.deliver(now)
        self.clock[0] = now
        if self.pending.max_age < math.inf:
            self.pending.expire(now)

    def deliver(self, before: float) -> None:
        """Learn the queued labels that are due strictly before this time."""
        take, address = compiled(single.take_due), self.store.address
        while (outcome := take(address, before))[0] >= 0:
            number, residual, y, lower, upper, arrival = outcome
            memo = self.channel.memo.tobytes()
            self.clock[0] = max(self.clock[0], arrival)
            self.peek(self.keys[int(number)]).learn(residual, y, lower, upper, memo)

    def count_queued_from(self, time: float) -> int:
        """Return how many queued labels are due at or after this time."""
        queue = self.store.core["queue"]
        return int((contents(queue["heap"])[: ENTRY * queue["count"] : ENTRY] >= time).sum())

    def schedule(self, lane: Lane, outcome: tuple[float, ...], memo: bytes, due: float) -> None:
        """Queue a residual, label and interval until the clock has passed `due`."""
        self.channel.memo[:] = memo
        compiled(single.schedule)(self.store.address, lane.number, *outcome, due)

    def publish(self) -> None:
        """Record and announce the alarms that compiled code has raised."""
        style = clock.AWARE if self.time_style is None else self.time_style
        for notice in self.store.take_notices():
            self.alarms.record(notice, self.keys[int(notice["lane"])], style)
        self.alarms.announce()

    def recalibrate(self, numbers: Iterable[int]) -> None:
        for number in numbers:
            compiled(single.recalibrate)(self.store.address, number)
            self.lanes.pop(self.keys[number], None)
