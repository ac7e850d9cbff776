"""What the supervised wrappers share: an engine, and the memory of what was issued."""

import abc
from collections.abc import Callable, Hashable
from typing import Any

from river import base

from .. import checks
from ..engine import Engine
from ..events.pending import Ticket
from .matching import FeatureJoin, Features

Grouping = Hashable | Callable[[Features], Hashable]

NO_INPUTS: dict[str, Any] = {}

_JACKKNIFE_OPTIONS = {
    "confidence_level": "alpha, which is 1 - confidence_level",
    "window_size": "window, with stream_conformal.Expanding() for None",
}


class ConformalWrapper(base.Wrapper[Any]):
    """Scores each label against the prediction that was issued for it.

    A subclass stores its constructor's arguments under their own names and calls `_start`.
    """

    group: Grouping

    def _start(self, extra: tuple[Any, ...], options: dict[str, Any]) -> None:
        if extra:
            raise TypeError(
                f"{type(self).__name__} takes its options by keyword. Where RegressionJackknife "
                "took a confidence level, pass the share of misses: alpha=0.05 for 95% coverage"
            )
        for name in options.keys() & _JACKKNIFE_OPTIONS:
            raise TypeError(f"instead of {name}, pass {_JACKKNIFE_OPTIONS[name]}")
        self._engine = Engine(**options)
        self._join = FeatureJoin(self._engine)
        # The latest prediction waits here, since in most loops its label is the very next call.
        self._latest_x: Features | None = None
        self._latest: Any = None
        self._latest_call: object = None

    @property
    def engine(self) -> Engine:
        """The engine, for its status, checkpoints and the rest."""
        return self._engine

    @abc.abstractmethod
    def _issue(
        self, x: Features, group: Hashable, now: float | None, params: dict[str, Any]
    ) -> tuple[Any, Ticket]:
        """Return the inner model's prediction, and the engine's ticket for it."""

    def _group_of(self, x: Features) -> Hashable:
        if self.group is None or callable(self.group):
            return self.group and self.group(x)
        if self.group not in x:
            raise ValueError(f"the features lack {self.group!r}, which names the group")
        return x[self.group]

    def _predict(self, x: Features, call: object, params: dict[str, Any]) -> tuple[Any, Ticket]:
        """Issue a prediction and remember it. `call` says which form of it was asked for."""
        id, time, group = (params.pop(name, None) for name in ("id", "time", "group"))
        group = self._group_of(x) if group is None else group
        prediction, ticket = self._issue(x, group, self._engine.ticks(time), params)
        if id is None:
            self._remember(x, ticket, call)
        else:
            checks.hashable(id, "id")
            self._engine.keep(id, ticket)
        return prediction, ticket

    def _remember(self, x: Features, ticket: Ticket, call: object) -> None:
        # The point and then the interval, for the same features, are one prediction and not two.
        if self._latest_x is not None and (call == self._latest_call or not self._is_latest(x)):
            self._join.keep(self._latest_x, self._latest)
        self._latest_x, self._latest, self._latest_call = dict(x), ticket, call

    def _is_latest(self, x: Features) -> bool:
        try:
            return x == self._latest_x
        except ValueError:  # arrays among the values, which `FeatureJoin` can compare
            return False

    def _score(self, x: Features, y: Any, params: dict[str, Any]) -> Ticket | None:
        """Give the engine a label. Return the ticket that it was judged against, if any."""
        engine = self._engine
        id, time, group = (params.pop(name, None) for name in ("id", "time", "group"))
        now = engine.ticks(time)
        engine.rule.check_label(y)
        if id is not None:
            checks.hashable(id, "id")
            pending = engine.roster.pending
            held = pending.tickets.get(id)
            if held or id in pending.closed or id in pending.closed_before:
                return held[1] if engine.receive(id, y, now) is not None and held else None
        if now is not None:
            engine.roster.advance(now)
        ticket = None if id is not None else self._claim(x)
        if ticket is None:
            _, ticket = self._issue(x, self._group_of(x) if group is None else group, None, {})
            engine.roster.counts["unmatched"] += 1
        engine.rule.learn(ticket, y)
        return ticket

    def _claim(self, x: Features) -> Ticket | None:
        if self._latest_x is not None:
            matches = not self._join.turns and self._is_latest(x)
            if not matches:
                self._join.keep(self._latest_x, self._latest)
            self._latest_x = None
            if matches:
                return self._latest
        return self._join.claim(x)
