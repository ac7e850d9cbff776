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
        return self.score_at(0.1)

    def score_at(self, alpha):
        """The mean interval score."""
        outside = np.abs(self.y - np.clip(self.y, self.lower, self.upper))
        return self.width + 2 / alpha * np.mean(outside)


def run(y, y_pred=0.0, *, due=None, groups=None, inputs=None, context=None, **options):
    """`due` gives, for each row, the last row that is issued before its label arrives."""
    columns = {"y_pred": y_pred + np.zeros(len(y)), "y": y, **(inputs or {}), **(context or {})}
    if due is not None:
        columns["time"] = np.arange(len(y)).astype("datetime64[s]")
        columns["label_time"] = due.astype("datetime64[s]")
    if groups is not None:
        columns["group"] = groups
    engine = sc.Engine(monitor=False, **options)
    group = None if groups is None else "group"
    table = engine.process(pa.table(columns), group=group, context=list(context or ()))
    return Run(y, table["lower"].to_numpy(), table["upper"].to_numpy())


def assert_close_intervals(ours, theirs):
    """Compare `adaptive` with a release whose thresholds came from the window alone.

    Those of a window of 30 to 100 scores err by a tenth of the width or so, which is therefore the
    mean distance allowed. Where the release had no bound yet, other groups may now lend one.
    """
    ours, theirs = (np.reshape(each, (-1, 2)) for each in (ours, theirs))
    assert np.isfinite(ours).all()
    is_bounded = np.isfinite(theirs).all(axis=1)
    assert is_bounded.mean() > 0.5
    ours, theirs = ours[is_bounded], theirs[is_bounded]
    distances = np.abs(ours - theirs) / np.diff(theirs).mean()
    assert distances.mean() < 0.1
    assert distances.max() < 0.4
