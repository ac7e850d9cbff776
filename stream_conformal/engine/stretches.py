"""The worst stretches of the past: whole periods of the history, or else exact runs of labels."""

import itertools
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from ..formulas.shortfall import bad_stretches, is_bad_run, surplus_of
from ..kernel.layout.history import MOST_STRETCHES, UNDATED
from ..kernel.stretches import BLOCK
from ..results.shortfalls import Stretch
from ..results.spelling import Moment
from ..text import clock
from .state import State
from .targets import alphas_at

_DILUTED = 2  # periods that hold this many times the labels of a run say too little of it
_MINUTE = 60e6  # a shorter run is placed by its labels, since its times would read alike


class _Found(NamedTuple):
    first: int
    last: int
    """The engine's count of labels before it, and at its end."""
    stretch: Stretch
    alpha: float

    @property
    def surplus(self) -> float:
        labels = self.stretch.labels
        return surplus_of(labels, labels - self.stretch.covered, self.alpha)

    def overlaps(self, other: _Found) -> bool:
        return self.first < other.last and other.first < self.last


def worst(state: State, periods: Mapping[str, np.ndarray]) -> list[Stretch]:
    """Return the few with the most surplus misses, worst first. No two share a label."""
    overlap = _overlap(state)
    found = list(_of_periods(state, periods, overlap))
    for run in _of_labels(state, overlap):
        rivals = [each for each in found if each.overlaps(run)]
        if all(each.stretch.labels > _DILUTED * run.stretch.labels for each in rivals):
            found = [each for each in found if each not in rivals] + [run]
    found.sort(key=lambda each: -each.surplus)
    return [each.stretch for each in found[:MOST_STRETCHES]]


def _overlap(state: State) -> int:
    """Return how many forecasts may share one outcome. Their labels are worth one as evidence."""
    if not state.groups.panels.series:
        return 1
    steps = state.store.lanes["step"][: state.store.count]
    return max(int(np.count_nonzero(np.bincount(steps)[1:])), 1)


def _of_periods(state: State, periods: Mapping[str, np.ndarray], overlap: int) -> Iterator[_Found]:
    history, labels = state.store.core["history"], periods["labels"]
    bounded, missed = labels - periods["unbounded"], labels - periods["covered"]
    for run, alpha in _bad_runs(bounded / overlap, missed / overlap, periods["alpha"]):
        first, last = (int(history["labels"] - labels[at:].sum()) for at in (run.start, run.stop))
        times = periods["start"].item(run.start), periods["end"].item(run.stop - 1)
        is_dated = history["timed"] and times[0] > UNDATED
        start, end = _moments(state, times if is_dated else None, first, last)
        count = int(bounded[run].sum())
        yield _Found(first, last, Stretch(start, end, count, count - int(missed[run].sum())), alpha)


def _bad_runs(
    bounded: np.ndarray, missed: np.ndarray, alphas: np.ndarray
) -> Iterator[tuple[slice, float]]:
    """Search each run of periods that had one level."""
    for start, end in itertools.pairwise(
        [*np.flatnonzero(np.diff(alphas, prepend=0)), len(alphas)]
    ):
        alpha = alphas.item(start)
        for run in bad_stretches(bounded[start:end], missed[start:end], alpha, MOST_STRETCHES):
            yield slice(int(start + run.start), int(start + run.stop)), alpha


def _of_labels(state: State, overlap: int) -> Iterator[_Found]:
    history = state.store.core["history"]
    fields = "labels", "misses", "first", "last", "start", "end"
    for row in zip(*(history["worst"][name].tolist() for name in fields), strict=True):
        labels, misses, first, last, start, end = row
        alpha = alphas_at(
            state.targets, state.settings.loosest_alpha, np.array([first, last - 1]), False
        ).max()
        if is_bad_run(
            labels / overlap, misses / overlap, alpha, int(history["labels"]) // BLOCK + 1
        ):
            is_timed = clock.NEVER < start <= end - _MINUTE and end <= state.store.core["clock"]
            start, end = _moments(state, (start, end) if is_timed else None, first, last)
            yield _Found(first, last, Stretch(start, end, labels, labels - misses), alpha)


def _moments(
    state: State, times: tuple[float, float] | None, first: int, last: int
) -> tuple[Moment, Moment]:
    start, end = (clock.spell(time, state.time_style) for time in times or [clock.NEVER] * 2)
    return (first, last) if start is None or end is None else (start, end)
