"""Where bad events go, each with its reason."""

import base64
import logging
import math
import time
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from ..results.spelling import counted
from .ports import Batch, Message, Outlet

MOST_BYTES = 2**17
"""Of a bad event, so that its record fits in a Kafka message however it is escaped."""

logger = logging.getLogger("stream_conformal")


class Rejects:
    """Logs bad events, and sends each to the outlets. At most one in `quiet` seconds is logged."""

    def __init__(self, outlets: Sequence[Outlet] = (), quiet: float = 0.0) -> None:
        self._outlets, self._quiet = outlets, quiet
        self._logged_at, self._unlogged = -math.inf, 0

    def report(self, batch: Batch, refused: Mapping[int, str]) -> None:
        for index, reason in refused.items():
            if time.monotonic() < self._logged_at + self._quiet:
                self._unlogged += 1
                continue
            others = f" (and {counted(self._unlogged, 'other')} before it)" * bool(self._unlogged)
            logger.warning("Skipped %s%s: %s", batch.position(index), others, reason)
            self._logged_at, self._unlogged = time.monotonic(), 0
        if refused and self._outlets:
            messages = [_message(batch, index, reason) for index, reason in refused.items()]
            for outlet in self._outlets:
                outlet.send(messages)

    def flush(self) -> None:
        for outlet in self._outlets:
            outlet.flush()


def _message(batch: Batch, index: int, reason: str) -> Message:
    line, position = batch.lines[index], batch.position(index)
    record: dict[str, Any] = {"position": position, "reason": reason}
    try:
        record["event"] = line[:MOST_BYTES].decode()
    except UnicodeDecodeError:
        record["event_base64"] = base64.b64encode(line[:MOST_BYTES]).decode()
    if len(line) > MOST_BYTES:
        record["truncated"] = True
    return msgspec.json.encode(record), position
