"""Keeps recent alarms, and passes alarms, alerts and warnings to the callbacks and the log."""

import collections
import contextlib
import logging
from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np

from ..kernel import mail
from ..kernel.layout.mail import REPORT
from ..kernel.watch.experts import KINDS
from ..results.alert import Alert
from ..results.records import Alarm
from ..text import clock
from .alerts import Alerts
from .episodes import Episodes
from .groups import split_key
from .slices import Slice

HISTORY = 1000
STRAYS_NAMED = 10
"""The first so many stray times are logged, and then only every thousandth."""

Callback = Callable[[Alarm], object]
AlertCallback = Callable[[Alert], object]

logger = logging.getLogger("stream_conformal")

_REMARKS = {
    mail.STRAY_TIME: (
        "Set aside an event whose time, {time}, is far ahead of the engine's clock, {clock}. "
        "status().stray_times counts such events."
    ),
    mail.CLOCK_SET_BACK: "Set the clock back from {clock} to {time}, where the events now are.",
    mail.EXPIRING: (
        "Predictions have begun to expire before their labels came; status().expired counts "
        "them. If those labels will come, raise max_age."
    ),
    mail.OUTSIDE_LIMITS: (
        "A label of {label:g} is outside y_min and y_max, so no interval could cover it. "
        "status().outside_limits counts such labels."
    ),
    mail.SAMPLING: (
        "More than max_pending predictions or labels are waiting, so the engine now learns from a "
        "fair sample; status().share_used says how large. Raise max_pending to use them all."
    ),
    mail.UNCLEAR_ID: (
        "An id was predicted again before its label came, and has since been used again. The "
        "engine cannot tell a revision from the id's next case, so labels may be meeting the wrong "
        "predictions. If ids recur, as shops do, put the date in the id."
    ),
    mail.LATE_GROUP: (
        "A group is predicting for ids that have already had their labels, and those predictions "
        "are piling up. Labels are not kept. For a second model to learn from them, predict before "
        "the label comes, or give the label with the prediction, as step does."
    ),
    mail.FIRST_DELAY: (
        "No label has been late before, so the engine cannot tell whether labels have stopped or "
        "are now slower, as after a warm-up. If they come, the alert will end. To avoid it, warm "
        "up with step or process, and set max_age if labels take over a day."
    ),
}


def read_notice(notice: np.void, style: int = clock.AWARE, **overrides: Any) -> Alarm:
    _, kind, index, change_index, time, change_time, incident, opens = notice.item()
    fields: dict[str, Any] = {
        "time": clock.spell(time, style),
        "change_time": clock.spell(change_time, style),
        "incident": int(incident),
        "opens_incident": bool(opens),
    }
    return Alarm(KINDS[int(kind)], int(index), int(change_index), **fields | overrides)


def _without_stale_revisions(notices: np.ndarray) -> np.ndarray:
    """Of the revisions of one finding that have nothing else between them, keep the last."""
    if len(notices) < 3:
        return notices
    reports, kept, revised = notices.view(REPORT), [], set[tuple[float, float]]()
    kinds, causes, subjects = (reports[name].tolist() for name in ("kind", "cause", "subject"))
    for place in reversed(range(len(notices))):
        if kinds[place] != mail.REVISED:
            revised.clear()
        elif (finding := (causes[place], subjects[place])) in revised:
            continue
        else:
            revised.add(finding)
        kept.append(place)
    return notices[kept[::-1]]


class Notices:
    """Keeps every recent alarm, and announces only those that open an incident."""

    def __init__(self, slice_of: Callable[[int], Slice]) -> None:
        self.recent: collections.deque[Alarm] = collections.deque(maxlen=HISTORY)
        self.openers: dict[Hashable, Alarm] = {}
        self.harms: dict[Hashable, Alarm] = {}
        self.alerts = Alerts(slice_of)
        self.episodes = Episodes()
        self.callbacks: dict[str, Any] = {}
        self.unannounced: collections.deque[Alarm | Alert | str] = collections.deque()
        self._said: set[str] = set()
        self._strays = 0

    def record(self, notices: np.ndarray, keys: Mapping[int, Hashable], style: int) -> None:
        for notice in _without_stale_revisions(notices):
            if notice["kind"] >= 0:
                self._record_alarm(notice, keys[int(notice["lane"])], style)
            elif notice["kind"] == mail.EPISODE:
                self.episodes.record(notice, keys[int(notice["lane"])], style)
            elif notice["kind"] in _REMARKS:
                self._record_remark(notice, style)
            elif alert := self.alerts.record(notice, keys, style):
                self.unannounced.append(alert)

    def _record_alarm(self, notice: np.void, key: Hashable, style: int) -> None:
        group, label = split_key(key)
        alarm = read_notice(notice, style, group=group, label=label)
        if alarm.kind == "coverage":
            self.harms[key] = alarm
        else:
            self.recent.append(alarm)
            if not alarm.opens_incident:
                return
            self.openers[key] = alarm
        self.unannounced.append(alarm)

    def _record_remark(self, notice: np.void, style: int) -> None:
        kind, remark = notice["kind"], _REMARKS[notice["kind"]]
        if kind not in (mail.STRAY_TIME, mail.CLOCK_SET_BACK):
            self.warn_once(remark.format(label=notice["time"]))
            return
        self._strays += 1
        if self._strays <= STRAYS_NAMED or self._strays % 1000 == 0:
            time, now = (
                clock.spell(notice[name].item(), style) for name in ("time", "change_time")
            )
            self.unannounced.append(remark.format(time=time, clock=now))

    def warn_once(self, message: str) -> None:
        """Have a warning logged at the next announcement, unless it has been before."""
        if message not in self._said:
            self._said.add(message)
            self.unannounced.append(message)

    def announce(self) -> None:
        """Log and call back. Several threads may be here at once, and each notice goes to one."""
        with contextlib.suppress(IndexError):
            while True:
                self._announce(self.unannounced.popleft())

    def _announce(self, notice: Alarm | Alert | str) -> None:
        if isinstance(notice, str):
            logger.warning("%s", notice)
            return
        if isinstance(notice, Alert):
            logger.warning("%s", notice, extra={"alert": notice})
            name = "alert_callback"
        else:
            logger.info("%s", notice, extra={"alarm": notice})
            name = "harm_callback" if notice.kind == "coverage" else "alarm_callback"
        try:
            if (callback := self.callbacks.get(name)) is not None:
                callback(notice)
        except Exception:
            # The label has been learnt, so raising here would make the caller send it again.
            logger.exception("The %s failed", name.replace("_", " "))

    def forget(self, key: Hashable) -> None:
        self.openers.pop(key, None)
        self.harms.pop(key, None)
