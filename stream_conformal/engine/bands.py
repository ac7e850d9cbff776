"""The scores near each threshold, in the SortedLists from which single events read it."""

from array import array
from typing import Any

from sortedcontainers import SortedList

from ..kernel.layout.lane import LANE
from ..kernel.layout.window import TAIL
from ..kernel.mail import ADD, REMOVE
from ..kernel.store import Store, contents

_LANE_FLOATS, _TAIL_FLOATS = LANE.itemsize // 8, TAIL.itemsize // 8
_NEARBY_AT = (LANE.fields["tails"][1] + TAIL.fields["nearby"][1]) // 8  # type: ignore[index]


class Bands:
    """Compiled code decides which scores matter, and says so in the messages of `kernel.mail`."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._mail: Any = store.view("mail")
        self._bands: Any = store.view("mailed_bands")
        self._scores: Any = store.view("mailed_scores")
        self._unread: Any = store.view("mail_count")
        self.lists: dict[int, SortedList[float]] = {}

    def read_mail(self) -> None:
        """Apply the messages. If this is interrupted, compiled code refills each list it needs."""
        mail, bands, lists = self._mail, self._bands, self.lists
        place, count = 0, self._unread[0]
        while place < count:
            message, band = mail[place], bands[place]
            if message >= 0:
                nearby = array("d", lists[band][message : message + int(self._scores[place])])
                at = (band >> 1) * _LANE_FLOATS + (band & 1) * _TAIL_FLOATS + _NEARBY_AT
                self._store.lane_floats[at : at + len(nearby)] = nearby
            elif message == ADD:
                lists[band].add(self._scores[place])
            elif message == REMOVE:
                lists[band].remove(self._scores[place])
            else:
                scores = contents(self._store.core["scratch"][band & 1])
                self.lists[band] = SortedList(scores[: int(self._scores[place])].tolist())
            place += 1
        self._unread[0] = 0

    def forget(self, lane: int) -> None:
        self.lists.pop(2 * lane, None)
        self.lists.pop(2 * lane + 1, None)
