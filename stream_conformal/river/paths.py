"""A band that covers every step of a forecast at once.

A path's score is the furthest that any of its values fell outside that step's interval, in units of
the step's mean error. Moving every end out by the conformal bound on that score covers the path.
"""

import collections
import dataclasses
import math
from collections.abc import Hashable

from ..engine import Engine, Settings
from ..results.records import Interval
from ..text import clock

_LEAST_UNIT, _LARGEST_SCORE = 1e-200, 1e200

Step = tuple[float, Interval]
"""A forecast and its interval."""


@dataclasses.dataclass
class _Path:
    id: int | None
    """None if a step was unbounded or had no unit, so that its score would say nothing."""
    steps: list[Step]
    units: list[float]
    score: float = 0.0


def engine_for_paths(settings: Settings) -> Engine:
    """Return an engine whose labels are the scores of paths, with a group for each series."""
    options = {name: getattr(settings, name) for name in ("alpha", "window", "method")}
    return Engine(side="upper", y_min=0, monitor=False, **options)


class Paths:
    """The paths of one series that are under way. `settings` are those of its steps."""

    def __init__(self, engine: Engine, settings: Settings, series: Hashable, length: int) -> None:
        self._engine, self._settings, self._series = engine, settings, series
        self._open: collections.deque[_Path] = collections.deque()
        self._units, self._counts = [0.0] * length, [0] * length

    def band(self, intervals: list[Interval]) -> list[Interval]:
        """Widen the intervals of a path, or of its first few steps."""
        bound, (y_min, y_max) = self._engine.predict(0.0, group=self._series), self._settings.limits
        margins = (bound.upper * max(unit, _LEAST_UNIT) for unit in self._units)
        return [
            Interval(max(lower - margin, y_min), min(upper + margin, y_max), bound.state)
            for (lower, upper), margin in zip(intervals, margins, strict=False)
        ]

    def take(self, steps: list[Step], id: int, y: float | None, time: clock.Time | None) -> None:
        """Start the path that was forecast for this value on, and score the value in every path."""
        steps = steps[: len(self._units)]
        is_whole = len(steps) == len(self._units) and all(self._counts)
        is_scored = is_whole and not any(self._is_unbounded(interval) for _, interval in steps)
        if is_scored:
            self._engine.predict(0.0, id=id, group=self._series, time=time)
        self._open.appendleft(_Path(id if is_scored else None, steps, self._units.copy()))
        for ahead, path in enumerate(self._open):
            if y is not None and ahead < len(path.steps):
                self._score(path, ahead, y)
        if len(self._open) == len(self._units) and (done := self._open.pop()).id is not None:
            self._engine.observe(done.id, min(done.score, _LARGEST_SCORE), time=time)

    def _is_unbounded(self, interval: Interval) -> bool:
        lacks_an_end = self._settings.bounds == 2 and interval.width == math.inf
        return lacks_an_end or (interval.lower, interval.upper) == self._settings.limits

    def _score(self, path: _Path, ahead: int, y: float) -> None:
        y_pred, interval = path.steps[ahead]
        outside = max(interval.lower - y, y - interval.upper)
        path.score = max(path.score, outside / max(path.units[ahead], _LEAST_UNIT))
        self._counts[ahead] = count = min(self._counts[ahead] + 1, self._settings.window.size)
        self._units[ahead] += (abs(y - y_pred) - self._units[ahead]) / count
