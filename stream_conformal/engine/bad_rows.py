"""Follows how many rows have been refused lately, whatever batches they came in."""

import math
from typing import NamedTuple

import numpy as np

_LABELS_PER_BAD_ROW = 99  # so that the count grows only while over 1% of them are bad
_MOST = 20 * _LABELS_PER_BAD_ROW  # so that a long fault is forgotten as soon as a short one
_ROWS_PER_BAD_ROW = 9  # so that the surplus grows only while over a tenth of rows are bad
_ALERT_AT = 200 * _ROWS_PER_BAD_ROW


class BatchRows(NamedTuple):
    """The positions of a batch's bad rows, labels and predictions, and each good row's time."""

    bad: np.ndarray
    labelled: np.ndarray
    answered: np.ndarray
    times: np.ndarray

    @classmethod
    def of(cls, bad: np.ndarray, *others: np.ndarray, times: np.ndarray) -> BatchRows:
        """Take positions in rising order, of which the `others` may include bad rows."""
        labelled, answered = (each[~np.isin(each, bad)] for each in others)
        times = times.copy()
        times[bad[bad < len(times)]] = math.nan
        return cls(bad, labelled, answered, times)

    def at(self, row: int, began: float, ended: float) -> tuple[float, int, int]:
        """Return the clock just after a row, and how many labels and predictions came later."""
        times = self.times[: row + 1]
        labels, predictions = (
            int(np.count_nonzero(each > row)) for each in (self.labelled, self.answered)
        )
        return float(times[times <= ended].max(initial=began)), labels, predictions


class RecentBadRows(NamedTuple):
    """A count that each bad row raises and each label lowers."""

    labels_to_clear: int = 0
    in_a_row: int = 0
    """The bad rows since the last prediction that was answered."""
    labels: int = 0
    """The engine's count of labels when the others were right, or 0 if all are 0."""
    surplus: int = 0
    """A like count, which any good row lowers. It raises an alert at its most, until it is 0."""
    is_alerting: bool = False

    @property
    def rows(self) -> int:
        return math.ceil(self.labels_to_clear / _LABELS_PER_BAD_ROW)

    def at(self, labels: int) -> RecentBadRows:
        """Allow for labels that came outside any batch, given the engine's count of labels."""
        since = labels - self.labels
        left, surplus = (max(each - since, 0) for each in (self.labels_to_clear, self.surplus))
        return _noted(left, 0 if since else self.in_a_row, labels, surplus, self.is_alerting)

    def after(self, batch: BatchRows, labels: int) -> tuple[RecentBadRows, list[int]]:
        """Take in a batch. Also return the rows at which the alert began or ended, in turn."""
        rows, labelled, answered, _ = batch
        *gaps, last = np.diff(np.r_[0, labelled.searchsorted(rows), len(labelled)]).tolist()
        left = self.labels_to_clear
        for gap in gaps:
            left = min(max(left - gap, 0) + _LABELS_PER_BAD_ROW, _MOST)
        in_a_row = np.sum(rows > answered[-1]) if len(answered) else self.in_a_row + len(rows)
        surplus, is_alerting, turns = self._follow_surplus(rows, np.union1d(labelled, answered))
        return _noted(max(left - last, 0), int(in_a_row), labels, surplus, is_alerting), turns

    def _follow_surplus(self, bad: np.ndarray, good: np.ndarray) -> tuple[int, bool, list[int]]:
        surplus, is_alerting, turns, done = self.surplus, self.is_alerting, [], 0
        for row, before in [
            *zip(bad.tolist(), good.searchsorted(bad).tolist(), strict=True),
            (None, len(good)),
        ]:
            if is_alerting and before - done >= surplus:
                is_alerting = False
                turns.append(good.item(done + surplus - 1))
            surplus, done = max(surplus - (before - done), 0), before
            if row is not None:
                surplus = min(surplus + _ROWS_PER_BAD_ROW, _ALERT_AT)
                if surplus == _ALERT_AT and not is_alerting:
                    is_alerting = True
                    turns.append(row)
        return surplus, is_alerting, turns


def _noted(left: int, in_a_row: int, labels: int, surplus: int, is_alerting: bool) -> RecentBadRows:
    labels *= bool(left or in_a_row or surplus)
    return RecentBadRows(left, in_a_row, labels, surplus, is_alerting and surplus > 0)
