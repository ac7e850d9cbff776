"""Working out, from features alone, how far labels trail their predictions.

Predictions are numbered in order, and a delay is a number of predictions. A key stands for a set of
features.
"""

import math
from array import array

import numpy as np

REACH = 8192
"""The longest delay at which features are compared."""

FEW = 4
"""The other queries that may come between a prediction and a prompt label."""

_REVIEWS = (16, 32, 64)  # labels; the early reviews end a run of stale matches sooner
_SURPRISE = 14.0  # keys line up by chance in at most e**-14 of reviews


class Delay:
    """Says which predictions are too old to be the one that a label is for. O(1) amortised."""

    def __init__(self) -> None:
        self.due: int | None = 0
        """While every label comes in order, the prediction that is next."""
        self._floor = 0  # where that order ended
        self._usual = math.inf
        self._labels: list[tuple[int, int]] = []  # each one's key, and the predictions before it
        self._prompt_run = self._same_run = self._last_key = self._made = 0
        self._backlog = 0  # predictions less labels, counted from the last known delay
        self._backlogs: list[int] | None = []  # None once their growth has given a delay

    def earliest(self, made: int) -> float:
        """Return the oldest prediction that is not overdue, once `made` have been made."""
        return max(self._floor, made - 1 - self._usual) if self.due is None else self.due

    def note(self, key: int, in_order: bool, keys: array[int], made: int) -> None:
        """Take in a label. `keys` ends with that of the newest prediction."""
        since = made - self._made
        is_prompt = since > 0 and key in keys[-min(since, FEW + 1) :]
        self._prompt_run = self._prompt_run + 1 if is_prompt else 0
        self._same_run = self._same_run + 1 if key == self._last_key else 1
        self._backlog = max(self._backlog + since - 1, 0)
        self._last_key, self._made = key, made
        if self.due is None:
            self._labels.append((key, made))
            if len(self._labels) in _REVIEWS:
                self._review(keys)
        elif in_order:
            self.due += 1
        else:
            self._floor, self.due, self._labels = self.due, None, []
        self._watch_backlog()

    def note_shortage(self, key: int, made: int) -> None:
        """Take in a label for which nothing at all was waiting."""
        if key == self._last_key and self._same_run >= _REVIEWS[0]:
            # Constant features give no other sign that labels have stopped going missing.
            self._made = made
            self._resume_order(made)

    def _resume_order(self, due: int) -> None:
        self.due, self._usual = due, math.inf
        self._backlog, self._backlogs = self._made - due, []

    def _review(self, keys: array[int]) -> None:
        """Look for the place among the predictions where the latest labels' keys line up."""
        labels = self._labels
        if len(labels) == _REVIEWS[-1]:
            self._labels = []
        # Two bytes of a key are enough to count agreements, and are faster to compare.
        past = np.array(keys[-2 * REACH :]).astype(np.uint16)
        codes = np.array([key for key, _ in labels], np.uint64).astype(np.uint16)
        if len(labels) == _REVIEWS[-1]:
            text, run = past.tobytes(), codes.tobytes()
            if 0 <= (start := text.find(run)) == text.rfind(run):
                self._resume_order(self._made - len(past) + start // 2 + len(labels))
                return
        newest_first = past[::-1].copy()
        votes = np.zeros(min(REACH, len(past)), np.uint8)
        for code, (_, made) in zip(codes, labels, strict=True):
            agrees = newest_first[self._made - made :][:REACH] == code
            votes[: len(agrees)] += agrees.view(np.uint8)
        compared = votes[: max(1, len(past) - self._made + labels[0][1])]  # with every label
        if not is_beyond_chance(votes, float(compared.mean()), len(labels)):
            return
        share = int(votes.max()) / len(labels)
        # Features that cycle line up at several delays. The shortest can never be stale.
        delay = int(votes.argmax())
        if delay <= FEW and self._prompt_run >= len(labels):
            self._usual = 0
        else:
            self._usual = delay if share > 0.9 else 1.5 * delay + FEW  # room for one that varies
        self._backlog, self._backlogs = delay, []

    def _watch_backlog(self) -> None:
        """Read a backlog that grows steadily as lost labels, and its start as the delay."""
        if (backlogs := self._backlogs) is None:
            return
        if not self._backlog:
            backlogs.clear()
        backlogs.append(self._backlog)
        count = len(backlogs)
        if count < 32 or count & (count - 1):  # look each time that the count doubles
            return
        quarter = count // 4
        lows = [min(backlogs[start : start + quarter]) for start in range(0, count, quarter)]
        rises = [lows[index + 1] - lows[index] for index in range(3)]
        is_constant = self._same_run >= count
        is_level = lows[3] <= backlogs[0] or (count >= 1024 and lows[3] <= lows[1])
        if is_level or count > 8 * REACH or not (self.due is None or is_constant):
            backlogs.clear()
            return
        if self._usual < math.inf and count <= _REVIEWS[-1]:
            return  # keys have lined up before, which is better evidence, so wait for a review
        may_be_prompt = self._prompt_run >= count - 1  # the first may have ended a backlog
        is_steady = max(rises) <= (4 if may_be_prompt else 2.5) * min(rises)
        if is_steady and sum(rises) > lows[0] / 2 + 16 and (may_be_prompt or count >= 256):
            lost_per_label = sum(rises) / (3 * quarter)
            if may_be_prompt:  # a short first wait is only the first few labels going missing
                self._usual = lows[0] if lows[0] > 16 * max(lost_per_label, 1) else 0
            else:
                self._usual = max(lows[0], lows[1] - rises[2])
            self.due = self._backlogs = None


def is_beyond_chance(votes: np.ndarray, expected: float, voters: int) -> bool:
    """Say whether the delay with the most votes has too many for chance."""
    evidence = voters * _divergence(int(votes.max()) / voters, expected / voters)
    return evidence >= math.log(len(votes)) + _SURPRISE


def _divergence(share: float, chance: float) -> float:
    """Return the evidence per label that agreement at `share` is more than `chance`."""
    if not 0 < chance < share:
        return 0.0
    rest = (1 - share) * math.log((1 - share) / (1 - chance)) if share < 1 else 0.0
    return share * math.log(share / chance) + rest
