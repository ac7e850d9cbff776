"""The scores near each threshold, in the SortedLists from which single events read it."""

from typing import Any

from sortedcontainers import SortedList

from ..kernel.mail import ADD, PICK, REMOVE
from ..kernel.store import Store, contents


class Bands:
    """Compiled code decides which scores matter, and says so in the messages of `kernel.mail`."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._mail: Any = store.view("mail")
        self._unread: Any = store.view("mail_count")
        self.lists: dict[float, SortedList[float]] = {}

    def read_mail(self, count: int) -> None:
        """Apply the messages. If this is interrupted, compiled code refills each list it needs."""
        mail, place, end = self._mail, 0, 3 * count
        while place < end:
            code, band, value = mail[place], mail[place + 1], mail[place + 2]
            place += 3
            if code == PICK:
                number = int(band)
                self._store.thresholds[number & 1][number >> 1] = self.lists[band][int(value)]
            elif code == ADD:
                self.lists[band].add(value)
            elif code == REMOVE:
                self.lists[band].remove(value)
            else:
                scores = contents(self._store.core["scratch"][int(band) & 1])
                self.lists[band] = SortedList(scores[: int(value)].tolist())
        self._unread[0] = 0

    def forget(self, lane: int) -> None:
        self.lists.pop(2 * lane, None)
        self.lists.pop(2 * lane + 1, None)
