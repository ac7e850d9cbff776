"""One order for the messages of several partitions, whichever of them was fetched first."""

import collections
import heapq
from typing import Any

Key = tuple[str, int]
"""A topic and one of its partitions."""

_MESSAGE_OVERHEAD = 400


class Partition:
    """The messages that have been fetched and not yet taken."""

    def __init__(self) -> None:
        self.messages: collections.deque[Any] = collections.deque()
        self.weight = 0
        """Roughly how many bytes they take."""
        self.caught_up = False
        """Whether the broker had no more, when last heard from."""
        self.paused = False

    def add(self, message: Any) -> None:
        self.messages.append(message)
        self.weight += len(message) + _MESSAGE_OVERHEAD
        self.caught_up = False

    def take(self) -> Any:
        message = self.messages.popleft()
        self.weight -= len(message) + _MESSAGE_OVERHEAD
        return message

    @property
    def awaited(self) -> bool:
        return not (self.messages or self.caught_up)


def merge(partitions: dict[Key, Partition]) -> list[Any]:
    """Take messages, earliest timestamp first, until one yet to be fetched might be next.

    Each choice looks only at the head of each partition, so a restart from any offsets that were
    reached goes on in the same order.
    """
    if any(partition.awaited for partition in partitions.values()):
        return []
    heads = [
        (partition.messages[0].timestamp()[1], key, partition)
        for key, partition in partitions.items()
        if partition.messages
    ]
    heapq.heapify(heads)
    taken = []
    while heads:
        _, key, partition = heads[0]
        taken.append(partition.take())
        if partition.messages:
            heapq.heapreplace(heads, (partition.messages[0].timestamp()[1], key, partition))
        elif partition.caught_up:
            heapq.heappop(heads)
        else:
            break
    return taken
