"""Forecasts from an adapter that knows their steps ahead, and so needs no target times."""

from collections.abc import Callable, Hashable
from typing import TypeVar

from ..kernel.horizon import FURTHEST, NEW_SERIES
from .intake import Intake
from .panels import Placement, group_at
from .state import HOLDING

Result = TypeVar("Result")


def group_of_step(series: Hashable, step: int) -> Hashable:
    """Name a step's group. With no series, that is the step itself."""
    return step if series is None else group_at(series, step)


def with_steps(
    intake: Intake, series: Hashable, horizon: int, work: Callable[[], Result]
) -> Result:
    """Call `work`, which may open the groups of a series' first `horizon` steps."""
    groups = intake.state.groups

    def placed() -> Result:
        if not horizon or group_of_step(series, horizon) in groups.numbers:
            return work()
        leads = {group_of_step(series, step): (step, 0.0) for step in range(1, horizon + 1)}
        known = [*NEW_SERIES[:FURTHEST], float(horizon)]
        with groups.placing(Placement(leads, {} if series is None else {series: known})):
            return work()

    return intake.state.turn(HOLDING, placed)
