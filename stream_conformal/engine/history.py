"""Reading the periods that `kernel.history` keeps."""

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

import numpy as np

from ..kernel import history
from ..results.alert import Alert
from ..text import clock
from . import stretches
from .groups import salts
from .state import State
from .targets import alphas_at

if TYPE_CHECKING:
    import pyarrow as pa

Periods = dict[str, np.ndarray]
"""The `start` and `end` of each period that had a label, oldest first, its `alpha` and `_SUMS`."""

_RECENT_LABELS, _ACTIVE_LABELS = 200, 1000
_RECENT_OF_A_GROUP = 5  # or the last group of a sorted log would speak for all

_COUNTS = ("labels", "covered", "unbounded", "harmed")
_SUMS = (*_COUNTS, "total_width", "total_miss")


def _of_engine(state: State) -> Periods:
    return _read(state, "whole_hours", "whole_days", None)


def _of_group(state: State, group: Hashable) -> Periods:
    members = salts(state.settings.seed, _members(state, group)).tolist()
    return _read(state, "hours", "days", list(map(history.group_code, members)))


def _members(state: State, group: Hashable) -> list[Hashable]:
    return [group, *state.groups.panels.groups_of(group)]


def _read(state: State, hourly: str, daily: str, codes: list[float] | None) -> Periods:
    store, kept = state.store, state.store.core["history"]
    timed = kept["timed"]
    short, long = (history.HOUR, history.DAY) if timed else (history.SHORT_RUN, history.LONG_RUN)
    by_the_hour = kept["day"] - history.DAYS_BY_THE_HOUR * long
    if kept[hourly]["dropped"]:
        by_the_hour = max(by_the_hour, (kept[hourly]["lost"] // long + 1) * long)
    days = store.periods(daily)
    hours = store.periods(hourly)[: kept[hourly]["closed"] - kept[hourly]["dropped"]]
    present = store.periods("hours")[kept["hours"]["closed"] - kept["hours"]["dropped"] :]
    parts = [days[days["start"] < by_the_hour], hours[hours["start"] >= by_the_hour], present]
    rows = np.concatenate(
        [part[np.isin(part["group"], codes)] if codes else part for part in parts]
    )

    starts = np.where(rows["start"] < by_the_hour, rows["start"] // long * long, rows["start"])
    starts, period_of = np.unique(starts, return_inverse=True)
    ends = starts + np.where(starts < by_the_hour, long, short)
    sums = {name: np.bincount(period_of, rows[name], len(starts)) for name in _SUMS}
    # A period in which the level changed is held to the looser one.
    past, alpha = state.targets, state.settings.loosest_alpha
    sums["alpha"] = np.maximum(*(alphas_at(past, alpha, at, timed) for at in (starts, ends - 1)))
    return {"start": starts, "end": ends if timed else np.minimum(ends, kept["labels"]), **sums}


def active_lanes(state: State) -> np.ndarray:
    """Return the lanes of the groups that had a label in the latest periods."""
    store = state.store
    hours, lanes = store.periods("hours"), store.lanes[: store.count]
    if not len(hours):
        return np.empty(0, np.int64)
    back = int(np.searchsorted(np.cumsum(hours["labels"][::-1]), _ACTIVE_LABELS))
    first = np.searchsorted(hours["start"], hours["start"][max(len(hours) - 1 - back, 0)])
    rows = lanes["hour_row"][lanes["home"]] - store.core["history"]["hours"]["dropped"]
    return np.flatnonzero(rows > first)


def sum_up(state: State) -> dict[str, Any]:
    """Return the fields of the engine's `Status` that come from its history."""
    periods = _of_engine(state)
    labels, unbounded = periods["labels"], periods["unbounded"]
    bounded = labels - unbounded
    enough = max(_RECENT_LABELS, _RECENT_OF_A_GROUP * len(state.groups.numbers))
    recent = slice(-1 - np.searchsorted(np.cumsum(labels[::-1]), enough), None)
    score = None
    if bounded.any() and not state.settings.classifies:
        score = float(_scores(state, periods).sum() / bounded.sum())
    return {
        "stretches": stretches.worst(state, periods),
        "recent_unbounded": float(unbounded[recent].sum() / max(labels[recent].sum(), 1)),
        "interval_score": score,
    }


def _scores(state: State, sums: Periods) -> np.ndarray:
    """Return the sum of the bounded intervals' scores (Gneiting and Raftery, 2007)."""
    return sums["total_width"] + state.settings.bounds / sums["alpha"] * sums["total_miss"]


def table(state: State, group: Hashable, whole: bool) -> "pa.Table":
    alerts = list(state.notices.alerts.kept.values())
    if whole:
        return _as_table(state, _of_engine(state), alerts)
    members = set(_members(state, group))
    named = [alert for alert in alerts if members.intersection(alert.groups)]
    return _as_table(state, _of_group(state, group), named)


def _as_table(state: State, periods: Periods, alerts: list[Alert]) -> "pa.Table":
    import pyarrow as pa

    from ..support.arrays import from_numpy

    is_timed, style = state.store.core["history"]["timed"], state.time_style
    columns = {}
    for name in ("start", "end"):
        if is_timed and style == clock.NUMBER:
            columns[name] = from_numpy(periods[name] / 1e6, pa.float64())
        else:
            kind = pa.timestamp("us", "UTC" if style == clock.AWARE else None)
            columns[name] = from_numpy(
                periods[name].astype(np.int64), kind if is_timed else pa.int64()
            )
    found = np.sort([_position(alert, is_timed) for alert in alerts])
    if is_timed and len(periods["start"]):
        found[found == clock.NEVER] = periods["start"][0]  # as are the labels before the first time
    raised = np.searchsorted(found, periods["end"]) - np.searchsorted(found, periods["start"])
    for name, counts in ({name: periods[name] for name in _COUNTS} | {"alerts": raised}).items():
        columns[name] = from_numpy(counts.astype(np.int64), pa.int64())
    bounded = periods["labels"] - periods["unbounded"]
    totals = {"width": periods["total_width"]}
    if not state.settings.classifies:
        totals["interval_score"] = _scores(state, periods)
    for name, total in totals.items():
        columns[name] = from_numpy(total / np.maximum(bounded, 1), pa.float64(), bounded > 0)
    return pa.table(columns)


def _position(alert: Alert, is_timed: bool) -> float:
    start = alert.start
    if isinstance(start, int):
        return clock.NEVER if is_timed else max(start - 1, 0)
    return start * 1e6 if isinstance(start, float) else clock.ticks(start)
