"""The join on id between predictions and their labels, which may come in any order."""

import collections
import itertools
from collections.abc import Callable, Hashable
from typing import Any

Ticket = tuple[Any, ...]
"""What was issued for one prediction. Its first item is the group."""

ANSWERED, EXPIRED = "repeated_labels", "late_labels"
"""Why an id was closed, named by the count that a further label for it adds to."""


class Pending:
    """Predictions waiting for labels and labels waiting for predictions, each O(1) and bounded.

    It also remembers between `limit` and twice as many closed ids. That is how it tells a repeated
    label, which must be ignored, from one that has overtaken its prediction.
    """

    def __init__(
        self,
        limit: int,
        max_age: float,
        counts: collections.Counter[str],
        on_expiry: Callable[[Hashable], None],
    ) -> None:
        self.limit, self.max_age, self.counts, self._on_expiry = limit, max_age, counts, on_expiry
        self.tickets: collections.OrderedDict[Hashable, tuple[float, Ticket]] = (
            collections.OrderedDict()
        )
        self.early: collections.OrderedDict[Hashable, tuple[float, Any]] = collections.OrderedDict()
        self.closed: dict[Hashable, str] = {}
        self.closed_before: dict[Hashable, str] = {}
        self.by_group: collections.defaultdict[Hashable, int] = collections.defaultdict(int)

    def hold(self, id: Hashable, ticket: Ticket, now: float) -> None:
        """Keep a prediction. It replaces an outstanding one with the same id."""
        tickets = self.tickets
        if id in tickets:
            self.counts["repeated_ids"] += 1
            self.by_group[tickets.pop(id)[1][0]] -= 1
        elif id in self.closed or id in self.closed_before:
            self.counts["repeated_ids"] += 1
        tickets[id] = now, ticket
        self.by_group[ticket[0]] += 1
        if len(tickets) > self.limit:
            self._expire_oldest()

    def close(self, id: Hashable, reason: str | None = ANSWERED) -> None:
        """Drop an outstanding prediction, and remember why unless `reason` is None."""
        self.by_group[self.tickets.pop(id)[1][0]] -= 1
        if reason is not None:
            self.remember(id, reason)

    def remember(self, id: Hashable, reason: str) -> None:
        self.closed[id] = reason
        if len(self.closed) >= self.limit:
            self.closed, self.closed_before = {}, self.closed

    def receive_unmatched(self, id: Hashable, y: Any, now: float) -> None:
        """Take a label that has no outstanding prediction."""
        reason = self.closed.get(id) or self.closed_before.get(id)
        if reason or id in self.early:
            self.counts[reason or ANSWERED] += 1
            return
        self.early[id] = now, y
        if len(self.early) > self.limit:
            self._give_up_oldest()

    def expire(self, now: float) -> None:
        """Drop whatever has waited longer than `max_age`."""
        for waiting, drop in (
            (self.tickets, self._expire_oldest),
            (self.early, self._give_up_oldest),
        ):
            while waiting and now - next(iter(waiting.values()))[0] > self.max_age:
                drop()

    def _expire_oldest(self) -> None:
        id, (_, ticket) = next(iter(self.tickets.items()))
        self.close(id, EXPIRED)
        self._on_expiry(ticket[0])

    def _give_up_oldest(self) -> None:
        self.early.popitem(last=False)
        self.counts["unknown_ids"] += 1

    def _check(self) -> None:
        """Assert the invariants."""
        assert max(len(self.tickets), len(self.early), len(self.closed) + 1) <= self.limit
        assert not self.tickets.keys() & self.early.keys()
        groups = collections.Counter(ticket[0] for _, ticket in self.tickets.values())
        assert groups == collections.Counter(self.by_group)
        for waiting in (self.tickets, self.early):
            assert all(a[0] <= b[0] for a, b in itertools.pairwise(waiting.values()))
