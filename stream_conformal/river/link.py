"""A wrapper's engine, with the means to find the predictions that came with no id."""

import functools
from typing import Any

from ..engine import LABELS, PRIVATE, Engine, Prompt, intake_of, view_of
from .matcher import Matcher


class Link:
    """The engine keeps each such prediction under a *ticket*, which `matcher` finds by features.

    The parts refer to one another, so they are copied and pickled as one.
    """

    def __init__(
        self, engine: Engine, matcher: Matcher | None = None, last_ticket: int = 0
    ) -> None:
        self.engine, self.intake, self.last_ticket = engine, intake_of(engine), last_ticket
        self.prompt = Prompt(self.intake)
        hooks = self.intake.withdraw, functools.partial(self.intake.knows, does=LABELS | PRIVATE)
        self.matcher = Matcher(engine.settings.max_pending, *hooks) if matcher is None else matcher
        self.matcher.bind(*hooks)
        self.intake.state.is_unpaired = self.matcher.is_unsure

    def new_ticket(self) -> int:
        self.last_ticket += 1
        return self.last_ticket

    @property
    def n_pending(self) -> int:
        return view_of(self.engine).n_pending

    def __reduce__(self) -> tuple[Any, ...]:
        return Link, (self.engine, self.matcher, self.last_ticket)
