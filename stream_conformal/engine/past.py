"""A copy of an engine's history, broken down by group, slice, class and level, for displays."""

import functools
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
lazy import pyarrow as pa
lazy import pyarrow.compute as pc

from ..kernel import history as kernel_history
from ..kernel.layout.history import CONFIDENCES, UNDATED
from ..kernel.parts import CONFIDENCE, DECIDED, LEVEL, RIGHT
from ..kernel.slices import sizes
from ..kernel.slices.places import CLASS, PLACES, SIZE, first_slice
from ..text.labels import label_of
from . import history, parts, slices, summary
from .state import State
lazy from ..support import arrays

Rows = dict[str, np.ndarray]

_SUMS = ("labels", "covered", "unbounded", "total_width", "total_miss")


class Breakdown(NamedTuple):
    """Some members, such as groups, and their figures period by period."""

    members: list[Hashable]
    rows: Rows
    """Each has a `member` (by its place), a `start`, an `end`, `labels`, `covered` and perhaps
    further sums. Several rows may be for one member and period."""


class Past:
    """It is made in one turn at the engine, so its parts agree, and is read without the engine.

    Moments are microseconds, or counts of labels if the history `is_timed` not. What a breakdown
    no longer keeps by the day is in one period, from the start.
    """

    undated = UNDATED

    def __init__(self, state: State) -> None:
        store, kept = state.store, state.store.core["history"]
        self.settings, self.status = state.settings, summary.of_engine(state)
        self.is_timed, self.time_style = bool(kept["timed"]), state.time_style
        self.now = state.clock[0] if self.is_timed else float(kept["labels"])
        self.hour, self.day = history.lengths(store)
        self._targets = state.targets
        self._periods = history.of_engine(state)
        self._start = self._periods["start"].min(initial=self.now)

        self._group_rows, self._group_ends = history.rows_of(store, "hours", "days")
        self._groups_lost, self._parts_lost = (
            history.last_lost(store, name) for name in ("days", "part_days")
        )
        self._groups = dict(state.groups.numbers)
        self._series = {
            group: name
            for name in state.groups.panels.series
            for group in state.groups.panels.groups_of(name)
        }
        self.has_series = bool(self._series)
        self._copy_lanes(store.lanes[: store.count])

        self._part_rows, self._part_ends = parts.read(store)
        counted = sizes.with_waiting(store.slices, store.columns[SIZE])
        self._used = np.flatnonzero(counted["labels"] * ~slices.are_codes(store))
        self._slice_totals = counted[["labels", "misses"]][self._used]
        self._slices = [slices.slice_of(store, state.context, n) for n in self._used.tolist()]

    def _copy_lanes(self, lanes: np.ndarray) -> None:
        homes, figures = np.fromiter(self._groups.values(), np.int64), lanes["figures"]
        self._codes = kernel_history.group_code(lanes["salt"][homes])
        self._steps = lanes["step"][homes]
        leads = (lanes["level"] == 0) | self.settings.classifies  # further levels count apart
        labels = lanes["seen"] + figures["outdated"]
        own = {
            "labels": labels,
            "covered": figures["covered"],
            "unbounded": labels - figures["bounded"],
            "total_width": figures["total_width"],
            "harmed": lanes["harm"]["harmed"],
            "broken": lanes["incident"]["broken"],
        }
        self._lane_totals = {
            name: np.bincount(lanes["home"][leads], values[leads])[homes]
            for name, values in own.items()
        }

    def alphas(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """Return the level that these periods are held to."""
        return history.alphas_of(self._targets, self.settings, starts, ends, self.is_timed)

    def scores(self, widths: np.ndarray, misses: np.ndarray, alphas: np.ndarray) -> np.ndarray:
        return history.interval_scores(self.settings, widths, misses, alphas)

    def whole(self) -> Breakdown:
        rows = {name: self._periods[name] for name in ("start", "end", *_SUMS)}
        return Breakdown([None], rows | {"member": np.zeros(len(rows["start"]), np.int64)})

    def member_of(self, group: Hashable) -> Hashable:
        """Return what a group counts under in `by_group`: its series, or itself."""
        return self._series.get(group, group)

    def troubles(self) -> dict[Hashable, str]:
        """Return the members of `by_group` that are in trouble now, each with its worst level."""
        groups = list(self._groups)
        broken, harmed = (
            [groups[place] for place in np.flatnonzero(self._lane_totals[level]).tolist()]
            for level in ("broken", "harmed")
        )
        levels = {"broken": broken, "warming_up": self.status.silent_groups, "harmed": harmed}
        return {self.member_of(group): level for level, found in levels.items() for group in found}

    def by_group(self) -> Breakdown:
        if not self._series:
            return Breakdown(list(self._groups), self._of_each_group)
        return self._regrouped(list(map(self.member_of, self._groups)))

    def by_step(self) -> Breakdown:
        """Return the forecasts for each number of steps ahead, with 0 for other predictions."""
        return self._regrouped(self._steps.tolist())

    def _regrouped(self, owners: list[Hashable]) -> Breakdown:
        places = {owner: place for place, owner in enumerate(dict.fromkeys(owners))}
        members = np.array([places[owner] for owner in owners], np.int64)
        rows = self._of_each_group
        return Breakdown(list(places), rows | {"member": members[rows["member"]]})

    @functools.cached_property
    def _of_each_group(self) -> Rows:
        kept = self._group_rows
        members = _places(self._codes, kept["group"])
        counts = (members >= 0) & (kept["start"] > self._groups_lost)
        rows = {"member": members, "start": kept["start"], "end": self._group_ends}
        rows = {name: v[counts] for name, v in (rows | {n: kept[n] for n in _SUMS}).items()}
        unknown = np.full(len(self._codes), np.nan)
        return self._with_rest(rows, self._lane_totals | {"total_miss": unknown}, self._groups_lost)

    def _with_rest(self, rows: Rows, totals: Rows, lost: float) -> Rows:
        """Add a row for each member with what its running totals have and the days have lost."""
        if lost == -np.inf:
            return rows
        count = len(totals["labels"])
        rest: Rows = {
            name: totals[name] - np.bincount(rows["member"], rows[name], count)
            for name in rows.keys() & totals.keys()
        }
        rest["member"], rest["start"] = np.arange(count), np.full(count, self._start)
        rest["end"] = np.full(count, lost + self.day)
        return {name: np.append(rest[name][rest["labels"] > 0], rows[name]) for name in rows}

    def _of_parts(self, members: np.ndarray, **further: str) -> Rows:
        """`members` has a place for each row, or -1. `further` names the fields to add."""
        fields = {name: name for name in ("start", "labels", "covered")} | further
        rows = {name: self._part_rows[field] for name, field in fields.items()}
        rows |= {"member": members, "end": self._part_ends}
        return {name: values[members >= 0] for name, values in rows.items()}

    def _of_slices(self, of_classes: bool) -> Breakdown:
        is_class = (self._used - first_slice(CLASS)) // PLACES == 0
        chosen = np.flatnonzero((is_class & self.settings.classifies) == of_classes)
        rows = self._of_parts(_places(self._used[chosen], self._part_rows["part"]))
        labels, misses = (self._slice_totals[name][chosen] for name in ("labels", "misses"))
        totals = {"labels": labels, "covered": labels - misses}
        members: list[Hashable] = [self._slices[place] for place in chosen.tolist()]
        return Breakdown(members, self._with_rest(rows, totals, self._parts_lost))

    def by_slice(self) -> Breakdown:
        """Its members are as `Alert.slice`."""
        return self._of_slices(False)

    def by_class(self) -> Breakdown:
        members, rows = self._of_slices(True)
        return Breakdown([label_of(each[1]) for each in members], rows)  # type: ignore[index]

    def _by_value(self, part: float, values: list[float], **further: str) -> Breakdown:
        places = _places(np.array(values, float), self._part_rows["value"])
        members = np.where(self._part_rows["part"] == part, places, -1)
        return Breakdown(list(values), self._of_parts(members, **further))

    def by_level(self) -> Breakdown:
        """Its members are the further `alphas`."""
        alphas = list(self.settings.alphas)
        return self._by_value(LEVEL, alphas, unbounded="unbounded", total_width="total")

    def by_confidence(self) -> Breakdown:
        """Return how often the likeliest class came true, by the tenth of its probability."""
        return self._by_value(CONFIDENCE, list(range(CONFIDENCES)), total_stated="total")

    def decisions(self) -> Breakdown:
        """`covered` counts the cases that were `decided`, and the decisions that were `right`."""
        members = _places(np.array([DECIDED, RIGHT]), self._part_rows["part"])
        return Breakdown(["decided", "right"], self._of_parts(members))


def _places(keys: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Return where each wanted value is among the keys, or -1."""
    columns = (arrays.from_numpy(np.array(each, float), pa.float64()) for each in (wanted, keys))
    return np.nan_to_num(arrays.numbers(pc.index_in(*columns), ""), nan=-1).astype(np.int64)
