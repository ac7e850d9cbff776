"""Keeps displays from taking the interpreter away from the event loop."""

import math
import threading
import time
from collections.abc import Callable
from typing import Generic, TypeVar

SHARE = 0.01
"""The share of one core that a paced reading may use, however many people are watching."""

SHORTEST_PAUSE = 0.5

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
