"""Sums lanes up into `Status` records. It only reads, so another thread may call it."""

import collections
import math
from collections.abc import Hashable
from typing import Any

import numpy as np

from ..formulas.planning import observed_range
from ..jit import compiled
from ..kernel import single
from ..kernel.layout import BROKEN, OK, STATES, WARMING_UP
from ..kernel.store import BLANK
from ..kernel.watch.bag import WARM_UP
from ..results.records import Alarm
from ..results.status import Status
from ..text import clock
from .keys import ClassKey, split_key
from .roster import Roster

Figures = dict[str, Any]

CUMULATIVE = (
    "labels",
    "covered",
    "expected",
    "bounded",
    "total_width",
    "skipped",
    "expired",
    "n_alarms",
    "incidents",
)
"""The figures that stay in the engine's totals when an idle group is dropped."""

_ENGINE_COUNTS = (
    "idle_groups",
    "repeated_ids",
    "repeated_labels",
    "late_labels",
    "early_labels",
    "unknown_ids",
    "bad_rows",
    "unmatched",
)


def measure(roster: Roster, families: list[list[int]]) -> Figures:
    """Return arrays of figures with an item for each family, a non-empty list of lane numbers."""
    store, core = roster.store, roster.store.core
    numbers = np.array([number for family in families for number in family], np.int64)
    starts = np.cumsum([0, *map(len, families)])[:-1]
    # Ordered by salt, so that sums round alike whichever lane happened to open first.
    family_of = np.repeat(np.arange(len(families)), list(map(len, families)))
    numbers = numbers[np.lexsort((store.lanes["salt"][numbers], family_of))]
    lanes = store.copy_lanes(numbers)
    sizes, states = np.empty_like(numbers), np.empty_like(numbers)
    compiled(single.survey)(store.address, numbers, sizes, states)
    figures, watch, incident = lanes["figures"], lanes["watch"], lanes["incident"]

    unwatched = np.where(watch["kept"] > 0, 0, WARM_UP - watch["fresh"]) * core["watching"]
    summed = {
        "labels": lanes["seen"],
        "n_scores": sizes,
        "n_alarms": incident["alarms"],
        "incidents": incident["incidents"],
        "harmed": lanes["harm"]["harmed"],
        "broken": states == BROKEN,
        "ok": states == OK,
        **{name: figures[name] for name in figures.dtype.names or ()},
    }
    totals = {name: np.add.reduceat(values * 1, starts) for name, values in summed.items()}
    needed = np.maximum(np.maximum(core["scores_needed"] - sizes, unwatched), 0)
    return totals | {
        "needed": np.minimum.reduceat(needed, starts),
        "evidence": np.maximum.reduceat(watch["evidence"], starts),
        "used_at": np.maximum.reduceat(lanes["used_at"], starts),
        "broken_lanes": numbers[states == BROKEN].tolist(),
        "harmed_lanes": numbers[lanes["harm"]["harmed"] > 0].tolist(),
    }


def _ongoing(roster: Roster, numbers: list[int], alarms: dict[Hashable, Alarm]) -> list[Alarm]:
    keys = (roster.keys[number] for number in numbers if number in roster.keys)
    return [alarm for key in keys if (alarm := alarms.get(key))]


def _oldest(alarms: list[Alarm]) -> Alarm | None:
    def began(alarm: Alarm) -> tuple[float, int]:
        moment = clock.NEVER if alarm.change_time is None else clock.ticks(alarm.change_time)
        return moment, alarm.change_index

    return min(alarms, key=began, default=None)


def _rows(figures: Figures) -> list[Figures]:
    labels = figures["labels"]
    mean = figures["expected"] / np.maximum(labels, 1)
    low, high = observed_range(mean, figures["n_scores"], labels)
    columns = {name: v for name, v in figures.items() if isinstance(v, np.ndarray)}
    columns |= {"low": low, "high": high}
    rows = zip(*(values.tolist() for values in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def _ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def _status(
    roster: Roster, row: Figures, alarms: list[Alarm], openers: list[Alarm], harms: list[Alarm]
) -> Figures:
    settings = roster.settings
    state = BROKEN if row["broken"] else OK if row["ok"] else WARMING_UP
    listed = set(alarms) if openers else set()
    copied = ("n_scores", "labels", "covered", "evidence", "n_alarms", "incidents", "expired")
    return {name: row[name] for name in copied} | {
        "state": STATES[state],
        "harmed": bool(row["harmed"]),
        "method": settings.method.name,
        "target": 1 - settings.alpha,
        "needed": row["needed"] if state == WARMING_UP else 0,
        "coverage": _ratio(row["covered"], row["labels"]),
        "recent_coverage": _ratio(row["recent_covered"], row["recent_weight"]),
        "expected_coverage": (row["low"], row["high"]) if row["expected"] else None,
        "width": _ratio(row["total_width"], row["bounded"]),
        "last_used": clock.spell(row["used_at"], roster.time_style or clock.AWARE),
        "arl": settings.arl if settings.monitor else None,
        "alarms": [alarm for alarm in openers if alarm not in listed] + alarms,
        "incident": _oldest(openers),
        "harm": _oldest(harms),
        "pending": row["queued"],
        "skipped": row["skipped"],
    }


def of_engine(roster: Roster) -> Status:
    figures = measure(roster, [[BLANK, *list(roster.keys)]])
    openers = _ongoing(roster, figures["broken_lanes"], roster.alarms.openers)
    harms = _ongoing(roster, figures["harmed_lanes"], roster.alarms.harms)
    for name, total in list(roster.retired.items()):
        figures[name] += total
    [row] = _rows(figures)
    row["queued"] += len(roster.pending.tickets)
    row["skipped"] += roster.counts["skipped"]
    fields = _status(roster, row, list(roster.alarms.recent), openers, harms)
    fields.update({name: roster.counts[name] for name in _ENGINE_COUNTS})
    return Status(
        group=None,
        groups=len(roster.groups),
        broken_groups=len({alarm.group for alarm in openers}),
        harmed_groups=len({alarm.group for alarm in harms}),
        waiting_labels=len(roster.pending.early),
        out_of_order=int(roster.store.core["out_of_order"]),
        **fields,
    )


def of_keys(roster: Roster, keys: list[Hashable]) -> list[Status]:
    """Return the status of each group or `ClassKey`. An unknown one is warming up."""
    if not keys:
        return []
    families = [
        [roster.number_of(key) or BLANK]
        if isinstance(key, ClassKey)
        else roster.family(key) or [BLANK]
        for key in keys
    ]
    figures = measure(roster, families)
    lists = (
        list(roster.alarms.recent),
        _ongoing(roster, figures["broken_lanes"], roster.alarms.openers),
        _ongoing(roster, figures["harmed_lanes"], roster.alarms.harms),
    )
    by_key: dict[Hashable, tuple[list[Alarm], ...]] = collections.defaultdict(lambda: ([], [], []))
    for index, alarms in enumerate(lists):
        for alarm in alarms:
            by_key[alarm.group][index].append(alarm)
            by_key[ClassKey(alarm.group, alarm.label)][index].append(alarm)
    statuses = []
    for key, row in zip(keys, _rows(figures), strict=True):
        row["queued"] += roster.pending.by_group.get(key, 0)
        group, label = split_key(key)
        statuses.append(Status(group=group, label=label, **_status(roster, row, *by_key[key])))
    return statuses


def severity(status: Status) -> tuple[bool, bool, float]:
    """Order statuses worst first: harmed, broken, then by the shortfall in standard errors."""
    shortfall = (status.target - (status.coverage or 0.0)) * math.sqrt(status.labels)
    return not status.harmed, status.state != "broken", -shortfall
