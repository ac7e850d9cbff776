"""The worst stretches of the past: whole periods of the history, or else exact runs of labels."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from ..formulas.shortfall import bad_stretches, is_bad_run, surplus_of
from ..kernel.layout.history import MOST_STRETCHES
from ..kernel.stretches import BLOCK
from ..results.shortfalls import Stretch
from ..results.spelling import Moment
from ..text import clock
from .state import State

_DILUTED = 2  # periods that hold this many times the labels of a run say too little of it
_MINUTE = 60e6  # a shorter run is placed by its labels, since its times would read alike


class _Found(NamedTuple):
    first: int
    last: int
    """The engine's count of labels before it, and at its end."""
    stretch: Stretch

    def overlaps(self, other: "_Found") -> bool:
        return self.first < other.last and other.first < self.last


def worst(state: State, periods: Mapping[str, np.ndarray]) -> list[Stretch]:
    """Return the few with the most surplus misses, worst first. No two share a label."""
    found = list(_of_periods(state, periods))
    for run in _of_labels(state):
        rivals = [each for each in found if each.overlaps(run)]
        if all(each.stretch.labels > _DILUTED * run.stretch.labels for each in rivals):
            found = [each for each in found if each not in rivals] + [run]
    stretches, alpha = [each.stretch for each in found], state.settings.alpha
    stretches.sort(key=lambda each: -surplus_of(each.labels, each.labels - each.covered, alpha))
    return stretches[:MOST_STRETCHES]


def _of_periods(state: State, periods: Mapping[str, np.ndarray]) -> Iterator[_Found]:
    history, labels = state.store.core["history"], periods["labels"]
    bounded, missed = labels - periods["unbounded"], labels - periods["covered"]
    for run in bad_stretches(bounded, missed, state.settings.alpha, MOST_STRETCHES):
        first, last = (int(history["labels"] - labels[at:].sum()) for at in (run.start, run.stop))
        times = periods["start"][run.start], periods["end"][run.stop - 1]
        start, end = _moments(state, times if history["timed"] else None, first, last)
        count = int(bounded[run].sum())
        yield _Found(first, last, Stretch(start, end, count, count - int(missed[run].sum())))


def _of_labels(state: State) -> Iterator[_Found]:
    history = state.store.core["history"]
    fields = "labels", "misses", "first", "last", "start", "end"
    for row in zip(*(history["worst"][name].tolist() for name in fields), strict=True):
        labels, misses, first, last, start, end = row
        if is_bad_run(labels, misses, state.settings.alpha, int(history["labels"]) // BLOCK + 1):
            is_timed = clock.NEVER < start <= end - _MINUTE and end <= state.store.core["clock"]
            start, end = _moments(state, (start, end) if is_timed else None, first, last)
            yield _Found(first, last, Stretch(start, end, labels, labels - misses))


def _moments(
    state: State, times: tuple[float, float] | None, first: int, last: int
) -> tuple[Moment, Moment]:
    start, end = (clock.spell(time, state.time_style) for time in times or [clock.NEVER] * 2)
    return (first, last) if start is None or end is None else (start, end)
