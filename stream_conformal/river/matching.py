"""Finding the prediction that was issued for a label that comes with features and no id."""

from collections.abc import Hashable, Mapping
from typing import Any

from ..engine import Engine
from ..events.pending import Ticket

Features = Mapping[Any, Any]

_PATIENCE = 100
"""The labels in a row that match nothing before the features are taken to be changing."""


def _key(x: Features) -> Hashable:
    try:
        return frozenset(x.items())
    except TypeError:  # a list or an array among the values
        return frozenset((name, repr(value)) for name, value in x.items())


class FeatureJoin:
    """Keeps predictions in the engine under ids made from their features.

    Of several outstanding predictions with equal features, the oldest matches first.
    """

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.turns: dict[Hashable, list[int]] = {}
        """For each set of features, the serial numbers of its oldest and its next prediction."""
        self._misses = self._kept_since_label = 0
        self._labels_are_late = False

    def keep(self, x: Features, ticket: Ticket) -> None:
        self._kept_since_label += 1
        self._labels_are_late |= self._kept_since_label > 1
        if self._misses >= _PATIENCE and not self._labels_are_late:
            return  # each label follows its prediction and never matches it, so none ever will
        key = _key(x)
        turns = self.turns.setdefault(key, [0, 0])
        self.engine.keep((key, turns[1]), ticket)
        turns[1] += 1
        tickets = self.engine.roster.pending.tickets
        if len(self.turns) > 2 * len(tickets) + 1000:  # the rest have expired
            live = [
                (key, turns) for key, turns in self.turns.items() if (key, turns[1] - 1) in tickets
            ]
            self.turns = dict(live)

    def claim(self, x: Features) -> Ticket | None:
        """Remove and return the oldest outstanding prediction for these features."""
        self._kept_since_label = 0
        pending, key = self.engine.roster.pending, _key(x)
        turns, held = self.turns.get(key), None
        while turns and held is None and turns[0] < turns[1]:
            if held := pending.tickets.get((key, turns[0])):
                pending.close((key, turns[0]), None)
            turns[0] += 1
        if turns and turns[0] == turns[1]:
            del self.turns[key]
        self._note(matched=held is not None)
        return held and held[1]

    def _note(self, matched: bool) -> None:
        self._misses = 0 if matched else self._misses + 1
        roster = self.engine.roster
        if self._misses == _PATIENCE and self._labels_are_late and self.turns:
            roster.warn_once(
                "Predictions are piling up unmatched, because learn_one gets other features than "
                "predict_one did (a scaler in front of the wrapper does this). Pass the same id= "
                "to both calls, or wrap the whole pipeline."
            )
