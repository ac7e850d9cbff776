"""Keeps displays from taking the interpreter away from the event loop."""

import asyncio
import math
import threading
import time
from collections.abc import Callable
from typing import Generic, TypeVar

SHARE = 0.01
"""The share of one core that a paced reading may use, however many people are watching."""

SHORTEST_PAUSE = 0.5

_FRESH_SHARES = 5  # of `SHARE`, since someone is waiting
_LONGEST_WAIT = 5.0  # seconds, which is within a scrape's usual timeout

_Value = TypeVar("_Value")


class Paced(Generic[_Value]):
    """Calls `read` on demand, but repeats its answer for longer the more that answer cost."""

    def __init__(self, read: Callable[[], _Value]) -> None:
        self._read = read
        self._stale_at = -math.inf
        self._lock = threading.Lock()

    def __call__(self) -> _Value:
        with self._lock:
            if time.monotonic() >= self._stale_at:
                start = time.thread_time()
                self._value = self._read()
                pause = max((time.thread_time() - start) / SHARE, SHORTEST_PAUSE)
                self._stale_at = time.monotonic() + pause
            return self._value


class Fresh(Generic[_Value]):
    """Calls `read` in a thread, never before it is asked, and with a rest after a costly reading.

    Those who ask during a rest share the next reading.
    """

    def __init__(self, read: Callable[[], _Value]) -> None:
        self._read = read
        self._rested_at = -math.inf
        self._next: asyncio.Task[_Value] | None = None
        self._turn = asyncio.Lock()

    async def __call__(self) -> _Value:
        if self._next is None:
            self._next = asyncio.create_task(self._read_when_rested())
        return await asyncio.shield(self._next)

    async def _read_when_rested(self) -> _Value:
        async with self._turn:
            await asyncio.sleep(max(self._rested_at - time.monotonic(), 0))
            self._next = None
            return await asyncio.to_thread(self._read_timed)

    def _read_timed(self) -> _Value:
        start = time.thread_time()
        value = self._read()
        rest = (time.thread_time() - start) / (_FRESH_SHARES * SHARE)
        self._rested_at = time.monotonic() + min(rest, _LONGEST_WAIT)
        return value
