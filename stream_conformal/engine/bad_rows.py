"""Follows how many rows have been refused lately, whatever batches they came in."""

import math
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

_LABELS_PER_BAD_ROW = 99  # so that the count grows only while over 1% of them are bad
_MOST = 20 * _LABELS_PER_BAD_ROW  # so that a long fault is forgotten as soon as a short one


class RecentBadRows(NamedTuple):
    """A count that each bad row raises and each label lowers."""

    labels_to_clear: int = 0
    in_a_row: int = 0
    """The bad rows since the last prediction that was answered."""
    labels: int = 0
    """The engine's count of labels when the other two were right, or 0 if both are 0."""

    @property
    def rows(self) -> int:
        return math.ceil(self.labels_to_clear / _LABELS_PER_BAD_ROW)

    def at(self, labels: int) -> "RecentBadRows":
        """Allow for labels that came outside any batch, given the engine's count of labels."""
        since = labels - self.labels
        return _noted(max(self.labels_to_clear - since, 0), 0 if since else self.in_a_row, labels)

    def after(
        self, bad: Collection[int], labelled: np.ndarray, answered: np.ndarray, labels: int
    ) -> "RecentBadRows":
        """Take in a batch, given the positions of its bad rows, labels and predictions.

        The last two are in order, and may include bad rows.
        """
        rows = np.array(sorted(bad), np.int64)
        labelled, answered = (each[~np.isin(each, rows)] for each in (labelled, answered))
        *gaps, last = np.diff(np.r_[0, labelled.searchsorted(rows), len(labelled)]).tolist()
        left = self.labels_to_clear
        for gap in gaps:
            left = min(max(left - gap, 0) + _LABELS_PER_BAD_ROW, _MOST)
        in_a_row = np.sum(rows > answered[-1]) if len(answered) else self.in_a_row + len(rows)
        return _noted(max(left - last, 0), int(in_a_row), labels)


def _noted(labels_to_clear: int, in_a_row: int, labels: int) -> RecentBadRows:
    return RecentBadRows(labels_to_clear, in_a_row, labels if labels_to_clear or in_a_row else 0)
