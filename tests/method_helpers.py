"""Runs a method over arrays, for the tests of the methods."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

import stream_conformal as sc


class Run(NamedTuple):
    y: np.ndarray
    lower: np.ndarray
    upper: np.ndarray

    def rows(self, which):
        return Run(*(column[which] for column in self))

    @property
    def coverage(self):
        return np.mean((self.lower <= self.y) & (self.y <= self.upper))

    @property
    def width(self):
        return np.mean(self.upper - self.lower)

    @property
    def score(self):
        """The mean interval score at alpha 0.1."""
        return self.width + 20 * np.mean(np.abs(self.y - np.clip(self.y, self.lower, self.upper)))


def run(y, y_pred=0.0, *, due=None, groups=None, inputs=None, **options):
    """`due` gives, for each row, the last row that is issued before its label arrives."""
    columns = {"y_pred": y_pred + np.zeros(len(y)), "y": y, **(inputs or {})}
    if due is not None:
        columns["time"] = np.arange(len(y)).astype("datetime64[s]")
        columns["label_time"] = due.astype("datetime64[s]")
    if groups is not None:
        columns["group"] = groups
    engine = sc.Engine(monitor=False, **options)
    table = engine.process(pa.table(columns), group=None if groups is None else "group")
    return Run(y, table["lower"].to_numpy(), table["upper"].to_numpy())
