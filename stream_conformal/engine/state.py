"""Everything that an engine knows, and the turns that threads take at it."""

import functools
import threading
from collections.abc import Callable, Hashable, Iterable
from typing import Any

from ..jit import compiled
from ..kernel import single
from ..kernel.layout.lane import STATES
from ..kernel.single import AGAIN
from ..results.spelling import Moment
from ..text import clock
from .bad_rows import BatchRows, RecentBadRows
from .bands import Bands
from .configure import new_store
from .context import Context
from .groups import Groups
from .notices import Notices
from .settings import Settings
from .slices import slice_of
from .targets import Target
from .whole_windows import WholeWindows

HOLDING, READING, CHANGING, REARRANGING = 1, 2, 3, 4
"""What the thread that has the lock is doing. Only a signal handler can find it past `HOLDING`.

An event changes the state in one compiled call, so a handler may read or save it in between.
"""

INTERRUPTED = "the engine was called from a signal handler, in the middle of another call"


class State:
    """Use its parts only from inside `read`, `change` or `turn`."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.store = store = new_store(settings)
        self.groups = Groups(settings, store)
        self.bands, self.windows = Bands(store), WholeWindows(store)
        self.context = Context(store)
        self.notices = Notices(functools.partial(slice_of, store, self.context))
        self.details: dict[int, Any] = {}
        """By serial number, what an entry of the join needs beyond its numbers."""
        self.past_targets: list[Target] = []
        self.bad_rows = RecentBadRows()
        self.is_unpaired = False
        """What a river wrapper has to say for `Status.unpaired`."""
        self.time_style = clock.AWARE
        self.clock: Any = store.view("clock")
        self.ahead: Any = store.view("ahead")
        self.memo: Any = store.view("memo")[: store.core["lesson_at"]].cast("B")
        self.further_ends: Any = store.view("further_ends")[: 2 * store.further]
        self.has_context = False
        """Whether the case that Python is answering has had its context written."""
        self._is_given: Any = store.view("is_given")
        self._lock: Any = threading.RLock()
        self._old_cores: list[Any] = []
        self._doing: Any = store.view("doing")
        self._notice_count: Any = store.view("notice_count")

    def turn[Result](self, doing: int, work: Callable[..., Result], *arguments: Any) -> Result:
        """Call `work` with the lock held, and then call back for any alarms that it raised.

        It is no context manager, because Ctrl-C between the two halves of one would leave the lock
        held. Callbacks wait until the lock is free, so that they may wait for another thread.
        """
        try:
            with self._lock:
                before = self._doing[0]
                if before > HOLDING and (doing != READING or before == REARRANGING):
                    raise RuntimeError(INTERRUPTED)
                try:
                    self._doing[0] = doing if doing > before else before
                    if self._notice_count[0]:
                        self._collect_notices()
                    return work(*arguments)
                finally:
                    self._doing[0] = before
        finally:
            if self.notices.unannounced and not self._lock._is_owned():
                self.notices.announce()

    def read[Result](self, work: Callable[..., Result], *arguments: Any) -> Result:
        return self.turn(READING, work, *arguments)

    def change[Result](self, work: Callable[..., Result], *arguments: Any) -> Result:
        return self.turn(CHANGING, work, *arguments)

    def catch_up(self, news: int) -> int:
        """Do `change(hear, news)` in half the time, since one single event in four needs it."""
        doing, lock = self._doing, self._lock
        try:
            if lock.acquire(False) and not (doing[0] or self._notice_count[0]):
                try:
                    doing[0] = CHANGING
                    self.bands.read_mail()
                    return news & AGAIN
                finally:
                    doing[0] = 0
        finally:
            try:  # noqa: SIM105, since a context manager costs as much as the rest
                lock.release()
            except RuntimeError:  # another thread had it
                pass
        return self.change(self.hear, news)

    @property
    def targets(self) -> list[Target]:
        """The past levels. A looser one lasts until the last label of its predictions."""
        past, handover = self.past_targets, self.store.core["history"]["handover"]
        if not past or handover["labels"] <= past[-1].labels:
            return past
        recent = [each.alpha for each in past if each.labels >= past[-1].labels]
        if max(recent) <= self.settings.loosest_alpha:
            return past
        return [*past, Target(int(handover["labels"]), float(handover["time"]), max(recent))]

    def become(self, new: State) -> None:
        """Take over all that another state knows, in the middle of a `REARRANGING` turn.

        The old core stays in that turn for good, so a thread that still has its address is sent
        on to the lock.
        """
        old, core = self.store.core, new.store.core
        new._lock, new._old_cores = self._lock, [*self._old_cores, self.store.cores]
        new.notices.callbacks = self.notices.callbacks
        new.notices.unannounced = self.notices.unannounced
        for name in ("doing", "take", "traced", "trace_start", "trace_offset"):
            core[name] = old[name]
        trace, old["trace"] = old["trace"].item(), (0, 0)
        core["trace"] = trace
        vars(self).update(vars(new))

    def check_sound(self) -> None:
        if self.store.core["unfinished"]:
            raise MemoryError(single.UNFINISHED)

    def hear(self, news: int) -> int:
        """Act on what compiled code has returned, and say whether it must be called again."""
        self.bands.read_mail()
        if self._notice_count[0]:
            self._collect_notices()
        return news & AGAIN

    def _collect_notices(self) -> None:
        before = self._doing[0]
        try:
            self._doing[0] = REARRANGING
            self.notices.record(self.store.notices(), self.groups.keys, self.time_style)
            self._notice_count[0] = 0
        finally:
            self._doing[0] = before

    @functools.cached_property
    def _limits(self) -> Callable[..., tuple[int, float, float, int]]:
        return compiled(single.limits)

    def limits(self, key: Hashable, zero: float) -> tuple[int, float, float, str]:
        """Return a lane's number, the residuals that it accepts and its state; and fill `memo`."""
        number, self._is_given[0] = self.groups.number_of(key), self.has_context
        while True:
            news, low, high, state = self._limits(self.store.address, number, zero)
            if not (news and self.hear(news)):
                return number, low, high, STATES[state]

    @property
    def now(self) -> Moment:
        """The clock as the user spells times, or without times the count of labels."""
        time = clock.spell(self.clock[0], self.time_style)
        return int(self.store.core["history"]["labels"]) if time is None else time

    def recent_bad_rows(self) -> RecentBadRows:
        recent = self.bad_rows.at(int(self.store.core["history"]["labels"]))
        if self.bad_rows.is_alerting and not recent.is_alerting:  # by single events
            self.notices.alerts.end_refusals(self.now)
        return recent

    def count_bad_rows(self, before: RecentBadRows, began: float, rows: BatchRows) -> None:
        """Count a batch's bad rows. `before` and `began` are the count and clock from before it.

        There is no need if it had none and that count was nil.
        """
        core, is_alerting = self.store.core, before.is_alerting
        self.bad_rows, turns = before.after(rows, int(core["history"]["labels"]))
        core["counts"]["bad_rows"] += len(rows.bad)
        if not self.settings.monitor:
            return
        for row in turns:
            is_alerting = not is_alerting
            self._turn_refusals(is_alerting, *rows.at(row, began, self.clock[0]))
        if self.bad_rows.is_alerting and not self.notices.alerts.refuses:
            # A reading in the middle of the batch saw only its labels, and ended the alert.
            self._turn_refusals(True, self.clock[0], 0, 0)

    def _turn_refusals(
        self, have_begun: bool, time: float, labels_since: int, predictions_since: int
    ) -> None:
        alerts, core = self.notices.alerts, self.store.core
        labels = max(int(core["history"]["labels"]) - labels_since, 0)
        predictions = max(int(core["alerts"]["predictions"]) - predictions_since, 0)
        moment = clock.spell(time, self.time_style)
        alerts.end_refusals(moment := labels if moment is None else moment)
        if have_begun:
            self.notices.unannounced.append(alerts.begin_refusals(moment, labels, predictions))

    def end_episodes(self, numbers: Iterable[int]) -> None:
        """Call this when these lanes' test of harm is started again, or they are closed."""
        keys = self.groups.keys
        self.notices.episodes.end((keys[n] for n in numbers if n in keys), self.now)

    def forget_lane(self, number: int) -> None:
        self.bands.forget(number)
        self.windows.forget(number)
