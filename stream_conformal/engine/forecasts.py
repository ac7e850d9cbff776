"""Single forecasts: each goes to the group for its series and its number of steps ahead."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any

from ..kernel.horizon import FURTHEST, NEW_SERIES
from ..support import checks
from ..text import clock, units
from .groups import group_key
from .in_context import in_context
from .intake import NAN, NO_INPUTS, Intake
from .panels import Placement, group_at, when_due
from .state import HOLDING


def forecast(
    intake: Intake,
    target: float,
    does: int,
    y_pred: Any,
    y: Any,
    id: Hashable,
    series: Any,
    time: float,
    inputs: Mapping[str, Any] = NO_INPUTS,
    due: float = NAN,
    context: Any = None,
) -> Any:
    """Call `Intake.predict` for a forecast of the `target` time."""
    groups, has_label = intake.state.groups, not checks.is_missing(y)

    def work() -> Any:
        placement = groups.panels.place_one(group_key(series), time, target)
        [group], when = placement.leads, float(when_due(due, target)) if has_label else due
        with groups.placing(placement):
            return intake.predict(does, y_pred, y, id, group, time, inputs, when, None, context)

    return intake.state.turn(HOLDING, work)


def ask[Result](
    intake: Intake, work: Callable[[Hashable], Result], group: Any, context: Any, *times: Any
) -> Result:
    """Call `work` with the group that would answer a case, and learn nothing from the case.

    `times` are its time and its target time. Either may be None.
    """
    state = intake.state
    time, target = (NAN if t is None else units.ticks_near(t, state.clock[0]) for t in times)

    def at_its_time() -> Result:
        key = group_key(group)
        if target == target:
            [key] = state.groups.panels.place_one(key, time, target).leads
        state.groups.check_not_series(key)
        state.ahead[0] = time - state.clock[0] if time > state.clock[0] > clock.NEVER else 0.0
        try:
            return work(key)
        finally:
            state.ahead[0] = 0.0

    return in_context(state, context, at_its_time)


def group_of_step(series: Hashable, step: int) -> Hashable:
    """Name a step's group. With no series, that is the step itself."""
    return step if series is None else group_at(series, step)


def with_steps[Result](
    intake: Intake, series: Hashable, horizon: int, work: Callable[[], Result]
) -> Result:
    """Call `work`, which may open the groups of a series' first `horizon` steps.

    This is for an adapter that knows each forecast's step, and so has no target times.
    """
    groups = intake.state.groups

    def placed() -> Result:
        if not horizon or group_of_step(series, horizon) in groups.numbers:
            return work()
        leads = {group_of_step(series, step): (step, 0.0) for step in range(1, horizon + 1)}
        known = NEW_SERIES.copy()
        known[FURTHEST] = float(horizon)
        with groups.placing(Placement(leads, {} if series is None else {series: known})):
            return work()

    return intake.state.turn(HOLDING, placed)
