"""The hooks through which a method turns a window into the range of residuals to accept.

A method keeps its state in `lane.method`, and state common to all lanes in `core.shared`. Both
start empty. What it must remember from issue to label goes in `core.memo[:core.memo_size]`.
To see how late a label is, put `lane.seen` in the memo: unlike a count of outstanding predictions,
the difference is not inflated by labels that never come.

`zero` is the residual that a label of 0 would have, or NaN if the score does not say.
"""

from ...jit import inlined
from ...jit.pointers import Record
from . import split

SPLIT = 0


@inlined
def aim(core: Record, lane: Record) -> None:
    """Set each tail's `rank`, from the window's size and the method's state. Repeatable."""
    split.aim(core, lane)


@inlined
def limits(core: Record, lane: Record, zero: float) -> tuple[float, float]:
    """Return the lowest and highest residual to accept, and fill the memo.

    Only this hook may read `tail.value`. It must change no state, because predictions that are
    never kept call it too.
    """
    return split.limits(core, lane)


@inlined
def frame(core: Record, lane: Record, zero: float) -> tuple[float, float, float]:
    """Return the residual that a window value of 0 stands for, and the units below and above."""
    return 0.0, 1.0, 1.0


@inlined
def learn(core: Record, lane: Record, residual: float, miss: int, place: int) -> float:
    """Learn from a label, with its memo in place, and return the value that joins the window.

    `miss` is 1 above the interval, -1 below it or outside a label set, and 0 inside. `place` is
    the number of scores in the window below this one, if `core.places` is set. The residual is
    never NaN, but it is infinite if it overflowed.
    """
    return residual
