"""The fastest way into the intake, for a loop that predicts and then at once has the label."""

from typing import Any

from ..jit import compiled, linked
from ..kernel import single, tickets
from ..kernel.layout.lane import STATES
from ..kernel.tickets import MET
from ..results.records import Interval
from .intake import Intake

_DECLINED: Any = 0, None


class Prompt:
    """Takes plain numbers with no group or time, and declines anything else, changing nothing.

    The caller then gives the same event to the `Intake`, which also knows these tickets.
    """

    def __init__(self, intake: Intake) -> None:
        self._state, self._is_bare = intake.state, intake.is_bare
        self._hold: Any = None
        self._settle: Any = None
        self._lanes: Any = {}

    def hold(self, y_pred: Any) -> tuple[int, Interval]:
        """Keep a prediction, and return its private id and its answer. The id is 0 if declined."""
        if type(y_pred) is not float and not _is_plain(y_pred):
            return _DECLINED
        try:
            lane = self._lanes[None]
        except KeyError:
            return self._decline()
        hold = self._hold
        ticket, lower, upper, state = hold(self._address, lane, y_pred)
        if ticket == 0:
            return self._decline()
        return ticket, Interval(lower, upper, STATES[state])

    def _decline(self) -> Any:
        """Look at the engine afresh: this may be the first call, or it was reconfigured."""
        state = self._state
        # Further levels come back through the core, which takes the lock.
        if self._is_bare and not state.settings.alphas:
            state.store.core["take"] = linked(single.take, tickets.take)
            self._hold, self._settle = compiled(tickets.hold), compiled(tickets.settle)
            self._address, self._lanes = float(state.store.address), state.groups.numbers
        else:
            self._lanes = {}
        return _DECLINED

    def settle(self, ticket: int, y: Any) -> bool:
        """Learn a ticket's label, and return whether that has been done."""
        settle = self._settle
        if (type(y) is not float and not _is_plain(y)) or settle is None:
            return False
        news = settle(self._address, ticket, y)
        if news == MET:
            return True
        self._state.catch_up(news)
        return news > MET


def _is_plain(value: Any) -> bool:
    return isinstance(value, float) or (type(value) is int and abs(value) < 2**63)
