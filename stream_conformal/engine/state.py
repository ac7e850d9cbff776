"""Everything that an engine knows, and the turns that threads take at it."""

import contextlib
import functools
import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from ..jit import compiled
from ..kernel import single
from ..kernel.layout import STATES
from ..kernel.single import AGAIN, MAIL, NOTICES
from ..text import clock
from .bands import Bands
from .configure import new_store
from .groups import Groups
from .notices import Notices
from .settings import Settings
from .whole_windows import WholeWindows

IDLE, CHANGING, REARRANGING = 0, 1, 2
"""What the thread that holds the lock is doing. Only a signal handler can find it not idle.

An event changes the state in one compiled call, so a handler may read or save it in between.
"""

INTERRUPTED = "the engine was called from a signal handler, in the middle of another call"

Result = TypeVar("Result")


class State:
    """Hold `lock` to use any of its parts, usually by way of `reading` or `change`."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.store = store = new_store(settings)
        self.groups = Groups(settings, store)
        self.bands, self.windows = Bands(store), WholeWindows(store)
        self.notices = Notices()
        self.details: dict[int, Any] = {}
        """By serial number, what an entry of the join needs beyond its numbers."""
        self.time_style = clock.AWARE
        self.clock: Any = store.view("clock")
        self.memo: Any = store.view("memo")[: store.core["memo_size"]].cast("B")
        self.lock: Any = threading.RLock()
        self.doing = IDLE

    def reading(self) -> contextlib.AbstractContextManager[object]:
        """Return the lock, for a `with` block that changes nothing."""
        with self.lock:
            if self.doing == REARRANGING:
                raise RuntimeError(INTERRUPTED)
            if self.store.core["notice_count"]:
                self._collect_notices()
        return self.lock

    def change(self, work: Callable[..., Result], *arguments: Any, doing: int = CHANGING) -> Result:
        """Call `work` with the lock held, and then call back for any alarms that it raised.

        It is no context manager, because Ctrl-C between the two halves of one would leave the lock
        held.
        """
        try:
            with self.lock:
                if self.doing:
                    raise RuntimeError(INTERRUPTED)
                try:
                    self.doing = doing
                    return work(*arguments)
                finally:
                    self.doing = IDLE
        finally:
            self.announce()

    def announce(self) -> None:
        """Call back only once the lock is free, so that a callback may wait for another thread."""
        if self.notices.unannounced and not self.lock._is_owned():
            self.notices.announce()

    def check_sound(self) -> None:
        if self.store.core["unfinished"]:
            raise MemoryError(single.UNFINISHED)

    def hear(self, news: int) -> int:
        """Act on what compiled code has returned, and say whether it must be called again."""
        if news & MAIL:
            self.bands.read_mail(news & MAIL)
        if news & NOTICES:
            self._collect_notices()
        return news & AGAIN

    def hear_after_batch(self) -> None:
        core = self.store.core
        self.hear(int(core["mail_count"]) + NOTICES * bool(core["notice_count"]))

    def _collect_notices(self) -> None:
        before = self.doing
        try:
            self.doing = REARRANGING
            self.notices.record(self.store.notices(), self.groups.keys, self.time_style)
            self.store.core["notice_count"] = 0
        finally:
            self.doing = before

    @functools.cached_property
    def _limits(self) -> Callable[..., tuple[int, float, float, int]]:
        return compiled(single.limits)

    def limits(self, key: Hashable, zero: float) -> tuple[int, float, float, str]:
        """Return a lane's number, the residuals that it accepts and its state; and fill `memo`."""
        number = self.groups.number_of(key)
        while True:
            news, low, high, state = self._limits(self.store.address, number, zero)
            if not (news and self.hear(news)):
                return number, low, high, STATES[state]

    def forget_lane(self, number: int) -> None:
        self.bands.forget(number)
        self.windows.forget(number)
