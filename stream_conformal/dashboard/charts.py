"""Turns a stretch of history into the columns that the page draws."""

import math
from typing import Any

import numpy as np

from ..formulas.planning import observed_range
from ..formulas.scores import is_covered
from ..results.records import Alarm
from ..results.status import Status
from ..text import clock
from .history import Stretch

ROLLING = 200
"""The fewest labels behind a point of rolling coverage, once there are that many."""

MOST_CHANGES = 1000


@np.errstate(all="ignore")  # unbounded intervals give gaps
def columns(stretch: Stretch, status: Status, numbered: bool, last: int) -> dict[str, Any] | None:
    """Return the charts' data for the `last` bins, or None if there are none.

    `numbered` says that alarms count labels as this series does, and so can be placed without time.
    """
    bins: Any = stretch.bins
    if not len(bins):
        return None
    times = np.maximum.accumulate(bins["time"]) / 1e6
    timed = bool(np.isfinite(times[0]) and times[-1] > times[0])
    x = times if timed else stretch.before + bins["start"] + bins["count"]
    width = bins["total_width"] / bins["bounded"]
    window = max(ROLLING // stretch.size, 2)
    coverage, chance_low, chance_high = rolling_coverage(bins, window, status)

    rough = {"coverage": coverage, "chance_low": chance_low, "chance_high": chance_high}
    rough |= {"width": width, "evidence": np.maximum(bins["evidence"], 1)}
    fine = {name: bins[name] for name in ("misses", "alarms")}
    if stretch.size == 1:
        fine |= {name: bins[name] for name in ("y", "lower", "upper")}
    else:
        rough |= {name: bins[name] for name in ("widest", "low", "high")}
        # The last label of each bin is a sample in which misses have their true share.
        rough["sample"] = bins["y"] - (bins["lower"] + bins["upper"]) / 2
        fine["sample_missed"] = ~is_covered(bins["y"], bins["lower"], bins["upper"])

    def span(alarm: Alarm) -> list[float] | None:
        if timed and alarm.time is not None and alarm.change_time is not None:
            return [clock.ticks(alarm.change_time) / 1e6, clock.ticks(alarm.time) / 1e6]
        return [alarm.change_index + 1, alarm.index] if numbered and not timed else None

    changes = (span(alarm) for alarm in status.alarms[-MOST_CHANGES:])
    harm = status.harm and span(status.harm)
    return {
        "timed": timed,
        "size": stretch.size,
        "rolling": window * stretch.size,
        "x": plain(x[-last:], 16),
        **{name: plain(values[-last:], 4) for name, values in rough.items()},
        **{name: plain(values[-last:], 9) for name, values in fine.items()},
        "changes": [change for change in changes if change and change[1] >= x[-last:][0]],
        "harmed_from": harm and harm[0],
    }


def rolling_coverage(bins: np.ndarray, window: int, status: Status) -> tuple[np.ndarray, ...]:
    """Return the coverage of the last `window` bins, and its 95% range if nothing has changed."""
    labels, misses = (
        np.convolve(bins[name], np.ones(window))[: len(bins)] for name in ("count", "misses")
    )
    distinct, which = np.unique(labels, return_inverse=True)
    low, high = observed_range(np.array(status.target), np.array(status.n_scores), distinct)
    # The first few labels would stretch the axis and say nothing.
    shown = np.where(labels >= labels.max() / 4, 1, np.nan)
    return (1 - misses / labels) * shown, low[which] * shown, high[which] * shown


def plain(values: np.ndarray, digits: int) -> list[float | None]:
    return [rounded(value, digits) for value in values.tolist()]


def rounded(value: float | None, digits: int = 4) -> float | None:
    """Return a number that is short in JSON, or None for one that JSON cannot hold."""
    if value is None or not math.isfinite(value := float(f"{value:.{digits}g}")):
        return None
    return int(value) if value.is_integer() and abs(value) < 1e15 else value
