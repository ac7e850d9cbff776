"""The history of alarms, and their way to the user's callbacks and log."""

import collections
import logging
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from ..kernel.watch.experts import KINDS
from ..results.records import Alarm
from ..text import clock
from .keys import split_key

HISTORY = 1000

Callback = Callable[[Alarm], object]

logger = logging.getLogger("stream_conformal")


def read_notice(notice: np.void, style: int = clock.AWARE, **overrides: Any) -> Alarm:
    _, kind, index, change_index, time, change_time, incident, opens = notice.item()
    fields: dict[str, Any] = {
        "time": clock.spell(time, style),
        "change_time": clock.spell(change_time, style),
        "incident": int(incident),
        "opens_incident": bool(opens),
    }
    return Alarm(KINDS[int(kind)], int(index), int(change_index), **fields | overrides)


class AlarmLog:
    """Keeps every recent alarm, and announces only those that open an incident."""

    def __init__(self) -> None:
        self.recent: collections.deque[Alarm] = collections.deque(maxlen=HISTORY)
        self.openers: dict[Hashable, Alarm] = {}
        self.harms: dict[Hashable, Alarm] = {}
        self.alarm_callback: Callback | None = None
        self.harm_callback: Callback | None = None
        self._unannounced: collections.deque[Alarm] = collections.deque()

    def record(self, notice: np.void, key: Hashable, style: int) -> None:
        group, label = split_key(key)
        alarm = read_notice(notice, style, group=group, label=label)
        if alarm.kind == "coverage":
            self.harms[key] = alarm
        else:
            self.recent.append(alarm)
            if not alarm.opens_incident:
                return
            self.openers[key] = alarm
        self._unannounced.append(alarm)

    def announce(self) -> None:
        while self._unannounced:
            alarm = self._unannounced.popleft()
            logger.warning("%s", alarm, extra={"alarm": alarm})
            callback = self.harm_callback if alarm.kind == "coverage" else self.alarm_callback
            try:
                if callback is not None:
                    callback(alarm)
            except Exception:
                # The label has been learnt, so an error here would invite a second try.
                logger.exception("The alarm callback failed")

    def forget(self, key: Hashable) -> None:
        self.openers.pop(key, None)
        self.harms.pop(key, None)
