"""The fastest way into the intake, for a loop that predicts and then at once has the label."""

from collections.abc import Hashable, Mapping
from typing import Any

from ..jit import compiled, linked
from ..kernel import single, tickets
from ..kernel.layout.lane import STATES
from ..kernel.tickets import MET
from .intake import Intake


class Prompt:
    """The two compiled calls of `kernel.tickets`, for plain numbers with no group or time.

    The caller makes them itself, since a method around each would slow every event. One
    that declines has changed nothing. The caller then calls `refresh`, and gives the event to the
    `Intake`, which also knows these tickets.
    """

    def __init__(self, intake: Intake) -> None:
        self._state, self._is_bare = intake.state, intake.is_bare
        self.address = 0.0
        self.lanes: Mapping[Hashable, int] = {}
        """By group. It is empty while the calls may not be made."""
        self.hold: Any = None
        """Takes the address, a lane and a prediction. Gives a ticket or 0, the ends and a state."""
        self.settle: Any = None
        """Takes the address, a ticket and a label. Gives `done`, or else news for `follow_up`."""
        self.states, self.done = STATES, MET

    @staticmethod
    def takes(value: Any) -> bool:
        """Say whether the calls can take this as a prediction or a label."""
        return isinstance(value, float) or (type(value) is int and abs(value) < 2**63)

    def refresh(self) -> None:
        """Look at the engine afresh, since this may be the first call or it was reconfigured."""
        state = self._state
        # Further levels come back through the core, which takes the lock.
        if self._is_bare and not state.settings.alphas:
            state.store.core["take"] = linked(single.take, tickets.take)
            self.hold, self.settle = compiled(tickets.hold), compiled(tickets.settle)
            self.address, self.lanes = float(state.store.address), state.groups.numbers
        else:
            self.lanes = {}

    def follow_up(self, news: int) -> bool:
        """Act on what `settle` gave, and say whether the label has been learnt."""
        self._state.catch_up(news)
        return news > MET
