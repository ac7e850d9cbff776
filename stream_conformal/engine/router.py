"""The engine's per-event methods."""

import math
from collections.abc import Hashable, Iterable
from typing import Any

from ..formulas.distribution import Distribution
from ..formulas.scores import Score
from ..text import clock
from .intervals import Intervals
from .join import Join
from .keys import group_key
from .roster import Roster
from .sets import Sets
from .settings import Settings


class Router:
    """Checks each event, joins labels to predictions, and hands them to their group's lane.

    An answer is an `Interval`, or a `LabelSet` when `y_pred` maps labels to probabilities.
    """

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.roster = Roster(settings)
        score = settings.score
        self.rule: Intervals | Sets = (
            Intervals(self.roster, score) if isinstance(score, Score) else Sets(self.roster, score)
        )
        self.join = Join(self.roster, self.rule)

    def predict(
        self,
        y_pred: Any = None,
        *,
        id: Hashable = None,
        group: Hashable = None,
        time: clock.Time | None = None,
        **inputs: Any,
    ) -> Any:
        """Return the answer for a prediction. With `id`, keep it until `observe` brings its label.

        Without `id` nothing is kept, though a `time` moves the engine's clock. `inputs` are what
        the score reads beside `y_pred`: `y_scale`, or `y_low` and `y_high`. O(1).
        """
        if id is None and time is None:
            return self.rule.answer(self.rule.issue(y_pred, group, inputs))
        now = None if time is None else self.roster.ticks(time)
        return self.rule.answer(self.join.submit(y_pred, inputs, group, now, id))

    def step(
        self,
        y_pred: Any = None,
        y: Any = None,
        *,
        group: Hashable = None,
        time: clock.Time | None = None,
        **inputs: Any,
    ) -> Any:
        """Issue the answer for a prediction, then learn its label. O(log m), amortised."""
        rule = self.rule
        if time is None:
            ticket = rule.issue(y_pred, group, inputs)
        else:
            now = self.roster.ticks(time)
            self.roster.check_room(group_key(group), now)
            ticket = rule.issue(y_pred, group, inputs, now, y)
        rule.learn(ticket, y)
        return rule.answer(ticket)

    def observe(self, id: Hashable, y: Any, *, time: clock.Time | None = None) -> bool | None:
        """Learn the label of the prediction kept under `id`, and return whether it was covered.

        Returns None, and adds to a count in `status`, if the label is missing, repeated, too late,
        or ahead of its prediction. O(log m), amortised.
        """
        return self.join.receive(id, y, None if time is None else self.roster.ticks(time))

    def flush(self) -> None:
        """Learn the labels that tables have queued for a later `label_time`, as at a log's end."""
        if self.roster.store.core["queue"]["count"]:
            self.roster.deliver(math.inf)

    def predict_levels(
        self, y_pred: Any = None, *, alphas: Iterable[float], group: Hashable = None, **inputs: Any
    ) -> dict[float, Any]:
        """Return nested answers for several levels from one window. O(log m) each, amortised.

        Each is the window's own quantile: a method's steering of its level does not apply.
        """
        alphas = list(alphas)
        answers = self.rule.levels(y_pred, alphas, group_key(group), inputs)
        return dict(zip(alphas, answers, strict=True))

    def p_value(
        self, y_pred: Any = None, y: Any = None, *, group: Hashable = None, **inputs: Any
    ) -> float:
        """Return the conformal p-value of a label, without learning it. O(log m), amortised."""
        return self.rule.p_value(y_pred, y, group_key(group), inputs)

    def p_values(self, y_pred: Any, *, group: Hashable = None) -> dict[Hashable, float]:
        """Return the p-value of each label of a classifier. The set is those above alpha."""
        if not isinstance(self.rule, Sets):
            raise ValueError("p_values is for label sets; for a number, use p_value(y_pred, y)")
        return self.rule.p_values(y_pred, y_pred, group_key(group))

    def distribution(self, y_pred: float, *, group: Hashable = None, **inputs: Any) -> Distribution:
        """Return the conformal predictive distribution. O(m log m) if the window has changed."""
        if not isinstance(self.rule, Intervals):
            raise ValueError("a distribution is for numbers; for labels, use p_values")
        return self.rule.distribution(y_pred, group_key(group), inputs)
