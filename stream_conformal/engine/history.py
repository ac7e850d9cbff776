"""Reading the periods that `kernel.history` keeps."""

import bisect
from collections.abc import Hashable
from typing import Any

import numpy as np
lazy import pyarrow as pa

from ..kernel import history
from ..kernel.layout.history import DAY, DAYS_BY_THE_HOUR, HOUR, LONG_RUN, SHORT_RUN, UNDATED
from ..kernel.store import Store
from ..results.alert import Alert
from ..text import clock
from . import stretches
from .groups import salts
from .settings import Settings
from .state import State
from .targets import Target, alphas_at
lazy from ..support.arrays import from_numpy

Periods = dict[str, np.ndarray]
"""The `start` and `end` of each period that had a label, oldest first, its `alpha` and `_SUMS`."""

_RECENT_LABELS, _ACTIVE_LABELS = 200, 1000
_RECENT_OF_A_GROUP = 5  # or the last group of a sorted log would speak for all

_COUNTS = ("labels", "covered", "unbounded", "harmed")
_SUMS = (*_COUNTS, "total_width", "total_miss")


def of_engine(state: State) -> Periods:
    return _read(state, "whole_hours", "whole_days", None)


def _of_group(state: State, group: Hashable) -> Periods:
    members = salts(state.settings.seed, _members(state, group)).tolist()
    return _read(state, "hours", "days", list(map(history.group_code, members)))


def _members(state: State, group: Hashable) -> list[Hashable]:
    return [group, *state.groups.panels.groups_of(group)]


def lengths(store: Store) -> tuple[float, float]:
    """Return those of an hour and a day, or of the runs of labels that stand in for them."""
    return (HOUR, DAY) if store.core["history"]["timed"] else (SHORT_RUN, LONG_RUN)


def last_lost(store: Store, name: str) -> float:
    """Return the start of the latest period that a ledger no longer has whole, or -inf."""
    ledger = store.core["history"][name]
    return (
        ledger["lost"] if ledger["closed" if name.startswith("part_") else "dropped"] else -np.inf
    )


def first_hourly(store: Store, hourly: str) -> float:
    """Return the start of the first day that a ledger of hours has whole."""
    day, lost = lengths(store)[1], last_lost(store, hourly)
    oldest = store.core["history"]["day"] - DAYS_BY_THE_HOUR * day
    return oldest if lost < oldest else (lost // day + 1) * day


def bounds(store: Store, hours: np.ndarray, by_the_hour: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the start and end of the period that each hour is read in."""
    (hour, day), kept = lengths(store), store.core["history"]
    starts, is_old = hours.copy(), hours < by_the_hour
    starts[is_old] = np.floor(starts[is_old] / day) * day
    ends = starts + np.where(is_old, day, hour)
    return starts, ends if kept["timed"] else np.minimum(ends, kept["labels"])


def rows_of(store: Store, hourly: str, daily: str) -> tuple[np.ndarray, np.ndarray]:
    """Return a copy of the rows that count, each label once, and the ends of their periods."""
    kept, by_the_hour = store.core["history"], first_hourly(store, hourly)
    days = store.periods(daily)
    hours = store.periods(hourly)[: kept[hourly]["closed"] - kept[hourly]["dropped"]]
    present = store.periods("hours")[kept["hours"]["closed"] - kept["hours"]["dropped"] :]
    old, new = (
        days[: days["start"].searchsorted(by_the_hour)],
        hours["start"].searchsorted(by_the_hour),
    )
    rows = np.concatenate([part.view(float) for part in (old, hours[new:], present)]).view(
        days.dtype
    )
    rows["start"], ends = bounds(store, rows["start"], by_the_hour)
    return rows, ends


def alphas_of(
    past: list[Target], settings: Settings, starts: np.ndarray, ends: np.ndarray, timed: bool
) -> np.ndarray:
    """Return each period's alpha. One in which the level changed is held to the looser."""
    alpha = settings.loosest_alpha
    return np.maximum(*(alphas_at(past, alpha, at, timed) for at in (starts, ends - 1)))


def _read(state: State, hourly: str, daily: str, codes: list[float] | None) -> Periods:
    rows, ends = rows_of(state.store, hourly, daily)
    if codes:
        is_own = np.isin(rows["group"], codes)
        rows, ends = rows[is_own], ends[is_own]
    starts, firsts, period_of = np.unique(rows["start"], return_index=True, return_inverse=True)
    sums = {name: np.bincount(period_of, rows[name], len(starts)) for name in _SUMS}
    timed = state.store.core["history"]["timed"]
    alphas = alphas_of(state.targets, state.settings, starts, ends[firsts], timed)
    return {"start": starts, "end": ends[firsts], "alpha": alphas, **sums}


def last_idle_row(state: State) -> int:
    """Return the row of hours after which a group must have one, for its labels to be recent."""
    hours, kept = state.store.periods("hours"), state.store.core["history"]["hours"]
    if not len(hours):
        return -1
    back = int(np.searchsorted(np.cumsum(hours["labels"][::-1][:_ACTIVE_LABELS]), _ACTIVE_LABELS))
    first = bisect.bisect_left(hours["start"], hours["start"][max(len(hours) - 1 - back, 0)])
    return int(kept["dropped"]) + first


def sum_up(state: State) -> dict[str, Any]:
    """Return the fields of the engine's `Status` that come from its history."""
    periods = of_engine(state)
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


@np.errstate(over="ignore")
def interval_scores(settings: Settings, widths: Any, misses: Any, alpha: Any) -> np.ndarray:
    """Return the sum of bounded intervals' scores (Gneiting and Raftery, 2007) from their sums."""
    return widths + settings.bounds / alpha * misses


def _scores(state: State, sums: Periods) -> np.ndarray:
    return interval_scores(state.settings, sums["total_width"], sums["total_miss"], sums["alpha"])


def table(state: State, group: Hashable, whole: bool) -> pa.Table:
    alerts = list(state.notices.alerts.kept.values())
    if whole:
        return _as_table(state, of_engine(state), alerts)
    members = set(_members(state, group))
    named = [alert for alert in alerts if members.intersection(alert.groups)]
    return _as_table(state, _of_group(state, group), named)


def _as_table(state: State, periods: Periods, alerts: list[Alert]) -> pa.Table:
    is_timed, style = state.store.core["history"]["timed"], state.time_style
    columns, is_dated = {}, periods["start"] > UNDATED
    for name in ("start", "end"):
        moments = np.where(is_dated, periods[name], 0)
        if is_timed and style == clock.NUMBER:
            columns[name] = from_numpy(moments / 1e6, pa.float64(), is_dated)
        else:
            kind = pa.timestamp("us", "UTC" if style == clock.AWARE else None)
            kind = kind if is_timed else pa.int64()
            columns[name] = from_numpy(moments.astype(np.int64), kind, is_dated)
    found = np.sort([_position(alert, is_timed) for alert in alerts])
    ends = np.where(is_dated, periods["end"], UNDATED / 2)
    raised = np.searchsorted(found, ends) - np.searchsorted(found, periods["start"])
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
        return UNDATED if is_timed else max(start - 1, 0)
    return start * 1e6 if isinstance(start, float) else clock.ticks(start)
