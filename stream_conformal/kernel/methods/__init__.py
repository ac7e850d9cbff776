"""The hooks through which a method turns a window into the range of residuals to accept.

A method is a module with any of the functions `aim`, `limits`, `frame` and `learn`, which stand in
for those below. They are called by address, so that only a method in use is ever compiled.

A method keeps its state in `lane.method`, and state common to all lanes in `core.shared`. Both
start empty. What it must remember from issue to label goes in `core.memo`. The module's records
`STATE`, `SHARED` and `MEMO` describe the three, and checkpoints save their fields by name.
A memo starts with `lane.seen`, which shows how late the label is: unlike a count of outstanding
predictions, the difference is not inflated by labels that never come.

`zero` is the residual that a label of 0 would have, or NaN if the score does not say. For a
lower bound alone, it and all residuals come negated, so that a lone tail is always the upper one.

Each further level has a lane of its own, a *follower*, whose hooks are called after its leader's.
Its window gets the leader's values, and its memo is a `FOLLOWER_MEMO` if the module has one.
"""

import math
from types import ModuleType

from ...formulas.ladder import Frame
from ...jit import inlined, linked, prototype
from ...jit.pointers import Record
from ..layout.core import CORE
from ..layout.lane import LANE
from ..memory import level_of
from . import split


@inlined
def aim(core: Record, lane: Record) -> None:
    """Set each tail's `rank`, from the window's size and the method's state. Repeatable."""
    if core.hooks.aim:
        _aim(core.hooks.aim, core, lane)
    else:
        split.aim(core, lane)


@inlined
def limits(core: Record, lane: Record, zero: float) -> tuple[float, float]:
    """Return the lowest and highest residual to accept, and fill the memo.

    Only this hook may read `tail.value`. It must change no state, because predictions that are
    never kept call it too.
    """
    if core.hooks.learn:
        core.memo[level_of(core, lane).memo_at] = lane.seen
    if core.hooks.limits:
        return _limits(core.hooks.limits, core, lane, zero)
    return split.limits(core, lane)


@inlined
def frame(core: Record, lane: Record, zero: float) -> Frame:
    """Say what residuals the window's values stand for, for one prediction."""
    if core.hooks.frame:
        return _frame(core.hooks.frame, core, lane, zero)
    return 0.0, 1.0, 1.0, -math.inf, math.inf


@inlined
def learn(core: Record, lane: Record, residual: float, miss: int, place: int) -> float:
    """Learn from a label, with its memo in place, and return the value that joins the window.

    `miss` is 1 above the interval, -1 below it or outside a label set, and 0 inside. `place` is
    the number of scores in the window below this one, if `core.places` is set. The residual is
    never NaN, but it is infinite if it overflowed.
    """
    if core.hooks.learn:
        return _learn(core.hooks.learn, core, lane, residual, miss, place)
    return residual


@prototype("void(Core, Lane)", Core=CORE, Lane=LANE)
def _aim(address: int, core: Record, lane: Record) -> None:
    raise TypeError("only compiled code can call this")


@prototype("UniTuple(f8, 2)(Core, Lane, f8)", Core=CORE, Lane=LANE)
def _limits(address: int, core: Record, lane: Record, zero: float) -> tuple[float, float]:
    raise TypeError("only compiled code can call this")


@prototype("UniTuple(f8, 5)(Core, Lane, f8)", Core=CORE, Lane=LANE)
def _frame(address: int, core: Record, lane: Record, zero: float) -> Frame:
    raise TypeError("only compiled code can call this")


@prototype("f8(Core, Lane, f8, i8, i8)", Core=CORE, Lane=LANE)
def _learn(
    address: int, core: Record, lane: Record, residual: float, miss: int, place: int
) -> float:
    raise TypeError("only compiled code can call this")


def link(steps: ModuleType | None) -> dict[str, int]:
    """Compile the hooks that a method's module has, and return their addresses by name."""
    hooks = {"aim": _aim, "limits": _limits, "frame": _frame, "learn": _learn}
    return {
        name: linked(getattr(steps, name), like)
        for name, like in hooks.items()
        if hasattr(steps, name)
    }
