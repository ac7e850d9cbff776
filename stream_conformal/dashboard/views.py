"""What the page is told about an engine or a group, as plain values."""

import heapq
import time
from collections.abc import Hashable, Iterator
from typing import Any

from ..display import ids_of, name_of
from ..engine import ALL, Engine, severity, view_of
from ..results import verdicts
from ..results.records import Alarm
from ..results.status import FAULT_COUNTS, Status
from ..text import clock
from . import charts
from .bins import MOST_BINS
from .charts import rounded
from .history import History

MOST_ROWS = 20_000
MOST_ALARMS = 50
LATEST_LABELS = 300

_STATUSES_AT_ONCE = 200  # events wait while these are read
_FIGURES = ("labels", "coverage", "recent_coverage", "width", "n_alarms", "pending", "skipped")
COLUMNS = ("id", "name", "level", "since", *_FIGURES)


def view(
    engine: Engine, history: History, group: Hashable = ALL, most_bins: int = MOST_BINS
) -> dict[str, Any]:
    """Return all that the page shows above the table. With fewer bins, it has no latest labels."""
    status = engine.status(group)
    history.collect()
    alone = view_of(engine).n_groups <= 1
    series = ALL if alone else group
    numbered = not engine.settings.class_conditional and (
        alone or (group is not ALL and not history.lost)
    )
    whole = history.thinned(series, most_bins)
    spans = {"all": charts.columns(whole, status, numbered, most_bins)}
    if whole.size > 1 and most_bins == MOST_BINS:
        latest = history.latest(series, LATEST_LABELS + charts.ROLLING)
        spans["latest"] = charts.columns(latest, status, numbered, LATEST_LABELS)
    cause = status.harm or status.incident
    alarms = [*status.alarms[-MOST_ALARMS:], *filter(None, [status.harm])]
    faults = {name: getattr(status, name) for name in ("expired", *FAULT_COUNTS)}
    return dict(zip(COLUMNS[1:], _row(status), strict=True)) | {
        "name": None if group is ALL else name_of(group),
        "verdict": status.verdict,
        "advice": verdicts.advice_for_now(status),
        "alerts": list(map(str, reversed(status.alerts[-MOST_ALARMS:]))),
        "n_alerts": status.n_alerts,
        "period": {
            "level": verdicts.level_of_period(status),
            "verdict": status.period_verdict,
            "advice": verdicts.advice_for_period(status),
        },
        "cause": cause and _alarm(cause),
        "target": status.target,
        "expected": status.expected_coverage,
        "threshold": status.arl,
        "classifies": engine.settings.classifies,
        "pooled": group is ALL and not alone,
        "zone": " UTC" if view_of(engine).time_style != clock.NAIVE else "",
        "dated": _is_dated(engine),
        "alarms": [_alarm(alarm) for alarm in reversed(alarms)],
        "unlisted": status.n_alarms - len(status.alarms[-MOST_ALARMS:]),
        "faults": {name: count for name, count in faults.items() if count},
        "read_at": round(time.time()),
        "lost": history.lost,
        "quiet": history.last_label_at and round(time.monotonic() - history.last_label_at),
        "spans": {name: columns for name, columns in spans.items() if columns},
    }


def worst_groups(engine: Engine, pause: float = 0.0) -> dict[str, Status]:
    """Return the worst groups by id, worst first, or none if the engine has no named group.

    It leaves the engine alone for `pause` seconds after each few, for events to get through.
    """
    groups = view_of(engine).groups()
    if groups == [None]:
        return {}

    def statuses() -> Iterator[Status]:
        for start in range(0, len(groups), _STATUSES_AT_ONCE):
            yield from view_of(engine).statuses(groups[start : start + _STATUSES_AT_ONCE])
            time.sleep(pause)

    worst = heapq.nsmallest(min(MOST_ROWS, len(groups)), statuses(), key=severity)
    return dict(zip(ids_of([status.group for status in worst]), worst, strict=True))


def table(engine: Engine, groups: dict[str, Status]) -> dict[str, Any]:
    rows = [[id, *_row(status)] for id, status in groups.items()]
    return {"columns": COLUMNS, "rows": rows, "total": view_of(engine).n_groups}


def _row(status: Status) -> list[Any]:
    cause = status.harm or status.incident
    return [
        name_of(status.group),
        status.level,
        cause and _moment(cause.change_index + 1, cause.change_time),
        *(_short(getattr(status, name)) for name in _FIGURES),
    ]


def _short(figure: float | None) -> float | None:
    return figure if isinstance(figure, int) else rounded(figure)


def _alarm(alarm: Alarm) -> dict[str, Any]:
    named = alarm.group is not None
    return {
        "finding": alarm.finding,
        "group": {"id": ids_of([alarm.group])[0], "name": name_of(alarm.group)} if named else None,
        "label": None if alarm.label is None else name_of(alarm.label),
        "began": _moment(alarm.change_index + 1, alarm.change_time),
        "found": _moment(alarm.index, alarm.time),
    }


def _moment(label: int, when: Any) -> dict[str, float]:
    return {"label": label} if when is None else {"time": clock.ticks(when) / 1e6}


def _is_dated(engine: Engine) -> bool:
    """Whether times are dates. Small numbers are more likely steps than days of 1970."""
    known = view_of(engine)
    return known.time_style != clock.NUMBER or 1e14 <= known.clock < 1e17
