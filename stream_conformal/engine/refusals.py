"""Decides whether a table's unknown labels are a few typos, or a fault of the whole table."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence

from ..support.faults import is_systematic
from .cases import spelt

_TYPOS = 2  # this many unknown labels are allowed in a table of any size
_REPEATS = 10  # an unknown label that comes more often may be a class under another name


class LabelTally:
    """Counts the labels of a table, which may come in parts, and those that are no class."""

    def __init__(self, refuses: bool = True) -> None:
        self.refuses = refuses
        """Whether a part may be refused whole. A stream's part is too small to judge by."""
        self._classes: dict[Hashable, None] = {}
        self._taken: Counter[Hashable] = Counter()
        self._refused: Counter[Hashable] = Counter()

    def add(
        self,
        classes: Sequence[Hashable],
        taken: Mapping[Hashable, int],
        refused: Mapping[Hashable, int],
    ) -> None:
        self._classes |= dict.fromkeys(classes)
        self._taken.update(taken)
        self._refused.update(refused)

    def check(self) -> None:
        """Refuse the table if leaving those rows out would bias its result."""
        if (count := self._refused.total()) <= _TYPOS:
            return
        total = count + self._taken.total()
        unused = [label for label in self._classes if not self._taken[label]]
        is_renamed = unused and max(self._refused.values()) > _REPEATS
        if is_renamed or is_systematic(count, total):
            values = [label for label, _ in self._refused.most_common()]
            classes = f" {spelt([*self._classes])}" if self._classes else ""
            raise ValueError(
                f"{count:,} of {total:,} labels ({spelt(values)}) are none of the classes"
                f"{classes}, and leaving them out would bias the result; correct them, or name "
                "every class, in the order of the probabilities, with classes="
            )
