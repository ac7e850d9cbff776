"""Keeps displays from taking the interpreter away from the events."""

import asyncio
import math
import time
from collections.abc import Callable


class Pace:
    """Rests after each reading, so that readings take `share` of one core.

    The default `longest` rest, in seconds, is within a scrape's usual timeout.
    """

    def __init__(self, share: float = 0.05, longest: float = 5.0) -> None:
        self._share, self._longest = share, longest
        self._rested_at = -math.inf
        self.turn = asyncio.Lock()

    @property
    def rest_left(self) -> float:
        return max(self._rested_at - time.monotonic(), 0)

    def timed[Value](self, read: Callable[[], Value]) -> Value:
        start = time.thread_time()
        value = read()
        rest = (time.thread_time() - start) / self._share
        self._rested_at = time.monotonic() + min(rest, self._longest)
        return value


class Fresh[Value]:
    """Calls `read` in a thread, never before it is asked, and at a pace that others may share.

    Those who ask during a rest share the next reading.
    """

    def __init__(self, read: Callable[[], Value], pace: Pace | None = None) -> None:
        self._read, self._pace = read, pace or Pace()
        self._next: asyncio.Task[Value] | None = None

    async def __call__(self) -> Value:
        if self._next is None:
            self._next = asyncio.create_task(self._read_when_rested())
        return await asyncio.shield(self._next)

    async def _read_when_rested(self) -> Value:
        async with self._pace.turn:
            await asyncio.sleep(self._pace.rest_left)
            self._next = None
            return await asyncio.to_thread(self._pace.timed, self._read)
