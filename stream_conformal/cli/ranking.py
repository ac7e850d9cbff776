"""Judging several methods on the same rows of a log, a batch at a time."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.ndimage import maximum_filter1d

from ..engine import SIDES, Settings
from ..support import arrays

STRETCH = 200
"""The length of the run of rows whose worst coverage is reported."""
ERRORS_KEPT = 1000
"""An unbounded end is scored as if it stopped at the largest of this many recent errors."""


@dataclass(frozen=True)
class Result:
    method: str
    coverage: float
    on_target: bool
    worst_stretch: float | None
    width: float
    """The mean width of the intervals, or size of the sets."""
    interval_score: float | None
    """The mean of width + 2 / alpha * distance outside (Gneiting and Raftery, 2007)."""
    unbounded: float | None


class _Tally:
    """One method's running totals."""

    def __init__(self) -> None:
        self.covered = self.unbounded = 0
        self.width = self.distance = 0.0
        self.worst = math.inf
        self._recent = np.empty(0)

    def add_coverage(self, covered: np.ndarray) -> None:
        self.covered += int(covered.sum())
        recent = np.concatenate([self._recent, covered])
        totals = np.concatenate([[0], recent.cumsum()])
        self.worst = np.min(totals[STRETCH:] - totals[:-STRETCH], initial=self.worst).item()
        self._recent = recent[-STRETCH:]

    def add_intervals(self, y: np.ndarray, ends: np.ndarray, stops: np.ndarray, side: int) -> None:
        """``ends`` and ``stops`` each have a row of lower and a row of upper values."""
        is_open = np.isinf(ends)
        if side:
            row = int(side > 0)
            clearance = side * (np.where(is_open, stops, ends)[row] - y)
            self.unbounded += int(is_open[row].sum())
            self.width += float(clearance.sum())
            self.distance += float(np.maximum(-clearance, 0).sum())
            return
        lower, upper = np.sort(np.where(is_open, stops, ends), axis=0)
        self.unbounded += int(is_open.any(axis=0).sum())
        self.width += float((upper - lower).sum())
        self.distance += float(np.abs(y - np.clip(y, lower, upper)).sum())


class Contest:
    """A row is judged if it has a prediction and a finite label, and no method is warming up."""

    def __init__(self, methods: Sequence[str], settings: Settings, skip: int) -> None:
        self.n_judged = 0
        self._settings = settings
        self._to_skip = skip
        self._tallies = {method: _Tally() for method in methods}
        self._errors = np.zeros(ERRORS_KEPT)

    def add(self, inputs: pa.Table, answers: Mapping[str, pa.Table]) -> None:
        """Judge each method's answers to the next rows in time order."""
        judged = np.arange(len(inputs)) >= self._to_skip
        self._to_skip -= len(inputs)
        for answer in answers.values():
            is_warming = pc.starts_with(answer["state"].cast(pa.string()), "warming_up")
            judged &= (_numbers(is_warming) == 0) & ~np.isnan(_numbers(answer["covered"]))
        if not self._settings.classifies:
            y = _numbers(inputs["y"])
            judged &= np.isfinite(y)
            stops = self._stops(inputs, y)[:, judged]
        self.n_judged += int(judged.sum())
        for method, answer in answers.items():
            tally = self._tallies[method]
            tally.add_coverage(_numbers(answer["covered"])[judged])
            if self._settings.classifies:
                tally.width += float(_numbers(pc.list_value_length(answer["labels"]))[judged].sum())
            else:
                ends = np.array([_numbers(answer[end])[judged] for end in ("lower", "upper")])
                tally.add_intervals(y[judged], ends, stops, SIDES[self._settings.side])

    def _stops(self, inputs: pa.Table, y: np.ndarray) -> np.ndarray:
        """Where each row's unbounded ends are cut."""
        parts = ["y_pred"] if "y_pred" in inputs.column_names else ["y_low", "y_high"]
        with np.errstate(invalid="ignore"):  # A bad row may hold anything, and is not judged.
            centre = np.mean([_numbers(inputs[part]) for part in parts], axis=0)
            errors = np.concatenate([self._errors, np.nan_to_num(np.abs(y - centre), posinf=0)])
        self._errors = errors[-ERRORS_KEPT:]
        reach = maximum_filter1d(errors, ERRORS_KEPT, origin=-(ERRORS_KEPT // 2))[: len(y)]
        return np.array([centre - reach, centre + reach])

    def ranked(self, target: float) -> list[Result]:
        """Methods that keep the target come first, and then those with the lower score."""
        return sorted(
            (self._result(method, target) for method in self._tallies),
            key=lambda result: (not result.on_target, result.interval_score or result.width),
        )

    def _result(self, method: str, target: float) -> Result:
        tally, settings, n = self._tallies[method], self._settings, self.n_judged
        chance = 2 * math.sqrt(target * (1 - target) / n)
        score = (tally.width + settings.bounds / settings.alpha * tally.distance) / n
        return Result(
            method=method,
            coverage=tally.covered / n,
            on_target=tally.covered / n >= target - max(settings.tolerance_at(1 - target), chance),
            worst_stretch=tally.worst / STRETCH if n >= STRETCH else None,
            width=tally.width / n,
            interval_score=None if settings.classifies else score,
            unbounded=None if settings.classifies else tally.unbounded / n,
        )


def _numbers(column: pa.ChunkedArray) -> np.ndarray:
    return arrays.numbers(arrays.whole(column), "")
