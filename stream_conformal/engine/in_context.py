"""Running a piece of work while the kernel holds one case's context."""

from collections.abc import Callable
from typing import Any

from .context import checked
from .state import CHANGING, HOLDING, REARRANGING, State

IS_NEW = sentinel("IS_NEW")
"""Returned in place of a result if the context has a column or category not yet seen."""

Work = Callable[..., Any]


def in_context(state: State, context: Any, work: Work, *arguments: Any) -> Any:
    """Take the lock and call `work`, for a case with this `context`, which may be None."""
    if context is None:
        return state.turn(CHANGING, work, *arguments)
    result = state.turn(CHANGING, in_known_context, state, context, work, arguments)
    return in_new_context(state, context, work, arguments) if result is IS_NEW else result


def in_known_context(state: State, context: Any, work: Work, arguments: Any) -> Any:
    """Call `work` with the context in place, or return `IS_NEW`. The caller holds the lock."""
    if context is None:
        return work(*arguments)
    if type(context) is not dict or not state.context.write(context):
        return IS_NEW
    try:
        state.has_context = True
        return work(*arguments)
    finally:
        state.has_context = False


def in_new_context(state: State, context: Any, work: Work, arguments: Any) -> Any:
    """Add the context's new columns and categories, and call `work`. A refusal undoes that."""
    values = checked(context)

    def admit_and_work() -> Any:
        before = state.context.to_plain()
        state.turn(REARRANGING, state.context.admit_row, values)
        try:
            return state.change(in_known_context, state, values, work, arguments)
        except ValueError:
            state.turn(REARRANGING, state.context.restore, before)
            raise

    return state.turn(HOLDING, admit_and_work)
