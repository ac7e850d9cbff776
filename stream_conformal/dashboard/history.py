"""The bounded history behind the charts."""

import dataclasses
import math
import threading
import time
from collections.abc import Hashable

import numpy as np

from ..engine import ALL, Engine, split_key, view_of
from ..jit import compiled
from . import bins
from .bins import LABELS, MOST_BINS, OPEN, SERIES, SHIFT, START, UNCHARTED, WHOLE

POOL = 2**19
"""The bins of all groups together. When they fill it, the busiest groups' bins grow coarser."""

MOST_SERIES = 2**16
LATEST = 2**16
"""The labels of the whole engine that are also kept one by one."""

_BIN = np.dtype([(name, float) for name in bins.FIELDS])


@dataclasses.dataclass(frozen=True)
class Stretch:
    """Some bins of one series, oldest first."""

    bins: np.ndarray
    size: int
    """The labels in a full bin."""
    before: int
    """The labels that the series had learnt before the history began."""


class History:
    """Follows an engine's trace. Any thread may call it."""

    def __init__(self, engine: Engine, capacity: int, pool: int = POOL) -> None:
        self._engine, self._view = engine, view_of(engine)
        self._trace, self._capacity = engine.trace(capacity), capacity
        self._seen_before = self._view.labels_by_lane()
        self._bins, self._used = np.empty((pool, len(bins.FIELDS))), 0
        self._latest = np.empty((LATEST, len(bins.FIELDS)))
        self._latest_from = 0
        self._table = np.zeros((min(MOST_SERIES, pool // 8), 3), np.int64)
        self._table[:, OPEN] = -1
        self._series: dict[Hashable, int] = {ALL: WHOLE}
        self._series_by_lane = np.empty(0, np.int64)
        self._before = {WHOLE: engine.status().labels}
        self._vacant = list(range(len(self._table) - 1, WHOLE, -1))
        self._most = MOST_BINS
        self._idle_groups = self._view.count("idle_groups")
        self._add_points, self._merge = compiled(bins.add), compiled(bins.merge)
        self._lock = threading.RLock()
        self.lost = 0
        """The labels that the trace overwrote before they were collected."""
        self.last_label_at: float | None = None
        """When a label was last collected, by `time.monotonic`."""

    def collect(self) -> None:
        """Take in the labels learnt since the last call."""
        with self._lock:
            self._forget_idle_groups()
            points = self._trace.read()
            if lost := self._trace.lost:
                self._trace.lost, self.lost = 0, self.lost + lost
                self._table[WHOLE, LABELS] += lost
                self._latest_from = int(self._table[WHOLE, LABELS])
            if len(points):
                self.last_label_at = time.monotonic()
                self._add(points)

    def make_room(self, labels: int) -> None:
        """Collect, and get ready for so many labels and all those queued. Call between batches."""
        with self._lock:
            self.collect()
            needed = labels + self._view.n_queued
            if needed > self._capacity:
                self._capacity = needed * 5 // 4
                self._trace = self._engine.trace(self._capacity)

    def thinned(self, group: Hashable, most: int = MOST_BINS) -> Stretch:
        """Return a group's whole history, or the engine's, in at most `most` bins."""
        with self._lock:
            number = self._series.get(group, UNCHARTED)
            held = self._bins[: self._used]
            rows, series = held[held[:, SERIES] == number], self._table[[number]]
            before = self._before.get(number, 0)
        rows[:, SERIES] = 0
        series[:, SHIFT] = np.maximum(series[:, SHIFT], bins.shift_for(series[:, LABELS], most))
        rows = rows[: self._merge(rows, series)]
        return Stretch(rows.view(_BIN)[:, 0], 1 << int(series[0, SHIFT]), before)

    def latest(self, group: Hashable, most: int) -> Stretch:
        """Return up to `most` of the latest labels, a bin for each."""
        with self._lock:
            number, end = self._series.get(group, UNCHARTED), int(self._table[WHOLE, LABELS])
            reach = min(most, LATEST) if number == WHOLE else LATEST
            order = np.arange(max(end - reach, self._latest_from), end)
            if number != WHOLE:
                order = order[self._latest[order % LATEST, SERIES] == number][-most:]
            rows, before = self._latest[order % LATEST], self._before.get(number, 0)
        if number == WHOLE:
            rows[:, START] = order
        return Stretch(rows.view(_BIN)[:, 0], 1, before)

    def _add(self, points: np.ndarray) -> None:
        labels_of_lane = np.bincount(points["lane"].astype(np.int64))
        more = max(0, len(labels_of_lane) - len(self._series_by_lane))
        series = self._series_by_lane = np.append(self._series_by_lane, np.full(more, UNCHARTED))
        lanes = np.flatnonzero(labels_of_lane * (series[: len(labels_of_lane)] == UNCHARTED))
        series[lanes] = [self._series_of(lane) for lane in lanes.tolist()]
        settings = self._engine.settings
        threshold = settings.arl if settings.monitor else math.inf
        rows = points.view(float).reshape(len(points), -1)
        step = len(self._bins) // 16
        for start in range(0, len(rows), step):
            if self._used + 2 * step > len(self._bins):
                self._coarsen()
            piece, arrays = rows[start : start + step], (self._table, self._latest)
            self._used = self._add_points(
                self._bins, self._used, *arrays, piece, series, self._most, threshold
            )

    def _series_of(self, lane: int) -> int:
        try:
            group, _ = split_key(self._trace.key(lane))
        except KeyError:
            return UNCHARTED
        if group not in self._series and self._vacant:
            number = self._series[group] = self._vacant.pop()
            lanes = [own for own in self._view.lanes_of(group) if own < len(self._seen_before)]
            self._before[number] = sum(self._seen_before.item(own) for own in lanes)
        return self._series.get(group, UNCHARTED)

    def _coarsen(self) -> None:
        groups = self._table[WHOLE + 1 :]
        room = len(self._bins) * 3 // 4 - MOST_BINS
        self._most = MOST_BINS
        while np.minimum(groups[:, LABELS], self._most).sum() > room:
            self._most = self._most * 3 // 4
        shifts = bins.shift_for(groups[:, LABELS], self._most)
        groups[:, SHIFT] = np.maximum(groups[:, SHIFT], shifts)
        self._used = self._merge(self._bins[: self._used], self._table)

    def _forget_idle_groups(self) -> None:
        if self._idle_groups == (count := self._view.count("idle_groups")):
            return
        self._idle_groups = count
        self._series_by_lane[:] = UNCHARTED
        gone = self._series.keys() - self._view.groups() - {ALL}
        numbers = [self._series.pop(group) for group in gone]
        self._vacant += numbers
        self._table[numbers] = 0
        self._latest[np.isin(self._latest[:, SERIES], numbers), SERIES] = WHOLE
        self._seen_before[self._view.labels_by_lane()[: len(self._seen_before)] == 0] = 0
        self._coarsen()
