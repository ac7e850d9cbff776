"""Whole windows in order, for p-values, distributions and levels other than the engine's own."""

import numpy as np

from ..formulas.calibrator import Calibrator
from ..formulas.windows import Expanding
from ..kernel.store import Store, contents


class WholeWindows:
    """Sorts a window only when asked, so a lane that just gives its threshold never pays for it."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._calibrators: dict[tuple[int, int], tuple[Calibrator, int]] = {}
        self._sorted: dict[int, tuple[tuple[int, int], np.ndarray]] = {}

    def _extent(self, lane: int) -> tuple[int, int]:
        ring = self._store.lanes["ring"][lane]
        return int(ring["end"]), int(ring["count"])

    def values(self, lane: int, newest: int | None = None) -> np.ndarray:
        """Return a copy of the window's values, or of the newest few, in order of arrival."""
        ring = self._store.lanes["ring"][lane]
        head, count = int(ring["head"]), int(ring["count"])
        start = 0 if newest is None else max(0, count - newest)
        return contents(ring["values"]).take(np.arange(head + start, head + count), mode="wrap")

    def calibrator(self, lane: int, sign: int) -> Calibrator:
        """Return the window's values for a `sign` of 1, or their sizes for 0.

        O(log m) for each label since the last call.
        """
        calibrator, end = self._calibrators.pop((lane, sign), (Calibrator(Expanding()), 0))
        new_end, count = self._extent(lane)
        if new_end != end or count != len(calibrator):
            added = self.values(lane, new_end - end)
            calibrator.drop_oldest(len(calibrator) + len(added) - count)
            calibrator.extend(added if sign else np.abs(added))
        self._calibrators[lane, sign] = calibrator, new_end
        return calibrator

    def sorted(self, lane: int) -> np.ndarray:
        """Return the window's values in order, as an array that later labels leave alone."""
        extent = self._extent(lane)
        if lane not in self._sorted or self._sorted[lane][0] != extent:
            self._sorted[lane] = extent, np.sort(self.values(lane))
        return self._sorted[lane][1]

    def forget(self, lane: int) -> None:
        self._sorted.pop(lane, None)
        for sign in (0, 1):
            self._calibrators.pop((lane, sign), None)
