"""What happens to a prediction or a label that carries an id."""

from collections.abc import Hashable
from typing import Any

from ..support import checks
from .alarms import logger
from .intervals import Intervals
from .keys import group_key
from .pending import ANSWERED, Ticket
from .roster import Roster
from .sets import Sets


class Join:
    def __init__(self, roster: Roster, rule: Intervals | Sets) -> None:
        self.roster, self.rule = roster, rule

    def submit(
        self, y_pred: Any, inputs: dict[str, Any], group: Any, now: float | None, id: Hashable
    ) -> Ticket:
        """Issue a prediction and, if it has an id, keep it or join it to its early label."""
        if id is None:
            return self.rule.issue(y_pred, group, inputs, now)
        if type(id) is not str and type(id) is not int:
            check_id(id)
        if now is not None:
            self.roster.check_room(group_key(group), now)
        ticket = self.rule.issue(y_pred, group, inputs, now)
        self.keep(id, ticket)
        return ticket

    def keep(self, id: Hashable, ticket: Ticket) -> None:
        """Hold an issued prediction, or learn the label that has been waiting for it."""
        roster = self.roster
        pending = roster.pending
        if ticket[0] not in roster.groups:
            roster.open_groups([ticket[0]])
        if id in pending.early:
            _, y = pending.early.pop(id)
            pending.remember(id, ANSWERED)
            roster.counts["early_labels"] += 1
            try:
                self.rule.check_label(y, ticket)
            except ValueError as error:  # too late to refuse, and the prediction is not at fault
                logger.warning("Skipped the early label of id %r: %s", id, error)
                y = None
            self.rule.learn(ticket, y)
            return
        pending.hold(id, ticket, roster.clock[0])

    def receive(
        self, id: Hashable, y: Any, now: float | None, due: float | None = None
    ) -> bool | None:
        """Take a label, and return whether it was covered if it met its prediction."""
        if type(id) is not str and type(id) is not int:
            check_id(id)
        roster = self.roster
        pending = roster.pending
        held = pending.tickets.get(id)
        y = self.rule.check_label(y, held and held[1])
        if now is not None:
            roster.advance(now)
            held = pending.tickets.get(id)
        if held is not None:
            # Closed first, so that an alarm's callback finds the engine whole.
            pending.close(id, None if y is None else ANSWERED)
            return self.rule.learn(held[1], y, due)
        if y is None:
            roster.counts["skipped"] += 1
        else:
            pending.receive_unmatched(id, y, roster.clock[0])
        return None


def check_id(id: Any) -> None:
    checks.hashable(id, "id")
    if checks.is_missing(id):
        raise ValueError(f"id must not be missing, got {id!r}")
