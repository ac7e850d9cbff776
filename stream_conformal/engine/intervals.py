"""Issuing and judging intervals, one event at a time."""

import math
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

from ..formulas.distribution import Distribution
from ..formulas.rank import exact_level
from ..formulas.scores import Inputs, Score
from ..kernel.batch import FORMULAS
from ..kernel.lane import widen
from ..results.records import Interval
from ..support import checks
from .custom import Guarded
from .keys import group_key
from .lane import Lane
from .pending import Ticket
from .roster import Roster


class Intervals:
    """A ticket is (group, y_pred, inputs, lower, upper, memo, state)."""

    def __init__(self, roster: Roster, score: Score) -> None:
        self.roster, self.score = roster, score
        self._lanes = roster.lanes
        self._residual, self._bounds = score.residual, score.bounds
        self._plain = not (score.inputs or score.positive) and type(score).check is Score.check
        # A score of the user's own may not be defined at every label, such as 0.
        self._custom = type(score) not in FORMULAS
        if self._custom:
            guarded = Guarded(score)
            self._residual, self._bounds = guarded.residual, guarded.bounds
        linear = score.directed and not self._custom
        self._zero = score.residual if linear else lambda y, y_pred, inputs: math.nan
        self._tails = roster.settings.method.tails(score)
        self._steady = (
            not roster.settings.method.steers and roster.settings.window.ticks == math.inf
        )
        """Whether a lane's limits change only when it learns."""

    def issue(
        self,
        y_pred: Any,
        group: Any,
        given: Mapping[str, Any],
        now: float | None = None,
        y: Any = None,
    ) -> Ticket:
        """Check a prediction and issue its interval. With `now`, check `y` and move the clock."""
        inputs: Inputs = ()
        if given or not self._plain:
            y_pred, inputs = self.score.check(y_pred, given)
        elif type(y_pred) is not float or y_pred - y_pred != 0.0:
            y_pred = checks.finite(y_pred, "y_pred")
        if now is not None:
            group = group_key(group)
            if y is not None:
                self.check_label(y, (group, y_pred, inputs))
            self.roster.advance(now)
        try:
            lane = self._lanes[group]
        except (KeyError, TypeError):
            group = group_key(group)
            lane = self.roster.peek(group)
        if self._steady:
            bounds = self._bounds
            lower, upper = bounds(lane.low, lane.high, y_pred, inputs)
            return group, y_pred, inputs, lower, upper, b"", lane.state
        low, high, memo = lane.limits(self._zero(0.0, y_pred, inputs))
        lower, upper = self._bounds(low, high, y_pred, inputs)
        return group, y_pred, inputs, lower, upper, memo, lane.state

    @staticmethod
    def answer(ticket: Ticket) -> Interval:
        return Interval(ticket[3], ticket[4], ticket[6])

    def check_label(self, y: Any, ticket: Ticket | None = None) -> float | None:
        """Return the label as a float, or None if it is missing."""
        if type(y) is not float or y - y != 0.0:
            if (not isinstance(y, float) or y != y) and checks.is_missing(y):
                return None
            y = checks.finite(y, "y")
        if self._custom and ticket and math.isnan(self._residual(y, ticket[1], ticket[2])):
            raise ValueError(f"the {self.score.name} score is not defined for y={y!r}")
        return y

    def learn(self, ticket: Ticket, y: Any, due: float | None = None) -> bool | None:
        """Learn a label, now or once the clock passes `due`, and return whether it was covered."""
        group, y_pred, inputs, lower, upper, memo, _ = ticket
        if (type(y) is not float or y - y != 0.0) and (y := self.check_label(y)) is None:
            self.roster.count("skipped", group)
            return None
        residual_of = self._residual
        residual = residual_of(y, y_pred, inputs)
        if residual != residual:
            self.check_label(y, ticket)
        try:
            lane = self._lanes[group]
        except KeyError:
            lane = self.roster.open(group)
        if due is not None:
            self.roster.schedule(lane, (residual, y, lower, upper), memo, due)
        elif not self._steady:
            lane.learn(residual, y, lower, upper, memo)
        else:  # all that `Lane.learn` would do, without a call that costs a twentieth of an event
            channel = lane.channel
            learn = channel.learn
            try:
                if reply := learn(channel.address, lane.number, residual, y, lower, upper, 0):
                    lane.receive(reply)
            except BaseException:
                channel.on_fault()
                raise
        return lower <= y <= upper

    def levels(
        self, y_pred: Any, alphas: Iterable[float], group: Hashable, given: Mapping[str, Any]
    ) -> list[Interval]:
        y_pred, inputs = self.score.check(y_pred, given)
        lane = self.roster.peek(group)
        above, below = self._calibrators(lane)
        centre, unit_below, unit_above = lane.frame(self._zero(0.0, y_pred, inputs))
        intervals = []
        for alpha in alphas:
            numerator, denominator = exact_level(alpha)
            share = numerator / (denominator * self._tails)
            ends = (
                -below.threshold(share) if below is not None else -math.inf,
                above.threshold(share),
            )
            low, high = (centre + end * (unit_above if end > 0 else unit_below) for end in ends)
            bounds = self._bounds(*widen(min(low, high), max(low, high)), y_pred, inputs)
            intervals.append(Interval(*bounds, lane.state))
        return intervals

    def p_value(self, y_pred: Any, y: Any, group: Hashable, given: Mapping[str, Any]) -> float:
        y_pred, inputs = self.score.check(y_pred, given)
        lane = self.roster.peek(group)
        above, below = self._calibrators(lane)
        centre, unit_below, unit_above = lane.frame(self._zero(0.0, y_pred, inputs))
        offset = self._residual(checks.finite(y, "y"), y_pred, inputs) - centre
        value = offset / (unit_above if offset > 0 else unit_below)
        tail = min(above.p_value(value), 1.0 if below is None else below.p_value(-value))
        return min(1.0, self._tails * tail)

    def _calibrators(self, lane: Lane) -> tuple[Any, Any]:
        """Return the windows that bound a value from above and, negated, from below."""
        if lane.channel.folded:
            sizes = lane.calibrator(0)
            return sizes, sizes
        return lane.calibrator(1), lane.calibrator(-1) if self._tails == 2 else None

    def distribution(self, y_pred: Any, group: Hashable, given: Mapping[str, Any]) -> Distribution:
        if not self.score.directed:
            raise ValueError(f"a distribution needs a sign, which {self.score.name} scores lack")
        y_pred, inputs = self.score.check(y_pred, given)
        lane = self.roster.peek(group)
        values = lane.sorted_window()
        centre, unit_below, unit_above = lane.frame(self._zero(0.0, y_pred, inputs))

        def label_at(value: float) -> float:
            residual = centre + value * (unit_above if value > 0 else unit_below)
            return self.score.bounds(residual, residual, y_pred, inputs)[1]

        return Distribution(values, label_at)
