"""Whole windows in order, for p-values, distributions and levels other than the engine's own."""

import functools

import numpy as np

from ..formulas.calibrator import Calibrator, RankedScores
from ..formulas.windows import Expanding
from ..kernel.store import Store, contents
from .large_windows import LargeWindow

LARGE = 2**17
"""From this many scores on, a window is ranked in arrays and not in a `Calibrator`."""


def _read(store: Store, lane: int, sign: int, start: int, stop: int) -> np.ndarray:
    """Return a copy of some of a window's values, or of their sizes for a `sign` of 0."""
    ring = store.lanes["ring"][lane]
    held, head = contents(ring["values"]), int(ring["head"])
    start, stop = head + start, head + stop
    wrapped = slice(max(start - len(held), 0), max(stop - len(held), 0))
    values = np.concatenate([held[start:stop], held[wrapped]])
    return values if sign else np.abs(values, out=values)


class WholeWindows:
    """Sorts a window only when asked, so a lane that just gives its threshold never pays for it."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._calibrators: dict[tuple[int, int], tuple[Calibrator, int]] = {}
        self._large: dict[tuple[int, int], LargeWindow] = {}
        self._sorted: dict[int, tuple[tuple[int, int], np.ndarray]] = {}

    def _extent(self, lane: int) -> tuple[int, int]:
        ring = self._store.lanes["ring"][lane]
        return int(ring["end"]), int(ring["count"])

    def values(self, lane: int) -> np.ndarray:
        """Return a copy of the window's values, in order of arrival."""
        return _read(self._store, lane, 1, 0, self._extent(lane)[1])

    def calibrator(self, lane: int, sign: int) -> RankedScores:
        """Return the window's values for a `sign` of 1, or their sizes for 0.

        O(log m) for each label since the last call.
        """
        # Both are taken out meanwhile, so that an interrupt cannot leave one half updated.
        large, small = (
            self._large.pop((lane, sign), None),
            self._calibrators.pop((lane, sign), None),
        )
        end, count = self._extent(lane)
        if count >= (LARGE if large is None else LARGE // 2):
            large = large or LargeWindow(functools.partial(_read, self._store, lane, sign))
            large.follow(end, count)
            self._large[lane, sign] = large
            return large
        calibrator, earlier_end = small or (Calibrator(Expanding()), 0)
        if end != earlier_end or count != len(calibrator):
            added = _read(self._store, lane, sign, max(0, count - (end - earlier_end)), count)
            calibrator.drop_oldest(len(calibrator) + len(added) - count)
            calibrator.extend(added)
        self._calibrators[lane, sign] = calibrator, end
        return calibrator

    def sorted(self, lane: int) -> np.ndarray:
        """Return the window's values in order, as an array that later labels leave alone."""
        extent = self._extent(lane)
        if lane not in self._sorted or self._sorted[lane][0] != extent:
            values = self.values(lane)
            values.sort()
            self._sorted[lane] = extent, values
        return self._sorted[lane][1]

    def forget(self, lane: int) -> None:
        self._sorted.pop(lane, None)
        for sign in (0, 1):
            self._calibrators.pop((lane, sign), None)
            self._large.pop((lane, sign), None)
