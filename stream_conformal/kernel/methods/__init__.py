"""The hooks through which a method turns a window into the range of residuals to accept.

A method keeps its state in `lane.method`, and state common to all lanes in `core.shared`. Both
start empty. What it must remember from issue to label goes in `core.memo[:core.memo_size]`.
A memo starts with `lane.seen`, which shows how late the label is: unlike a count of outstanding
predictions, the difference is not inflated by labels that never come.

`zero` is the residual that a label of 0 would have, or NaN if the score does not say.
"""

from ...jit import inlined
from ...jit.pointers import Record
from . import aci, adaptive, dtaci, feedback, pid, split, weighted

SPLIT, ADAPTIVE, ACI, DTACI, PID, WEIGHTED = range(6)


@inlined
def aim(core: Record, lane: Record) -> None:
    """Set each tail's `rank`, from the window's size and the method's state. Repeatable."""
    if core.method == SPLIT:
        split.aim(core, lane)
    elif core.method == ADAPTIVE:
        adaptive.aim(core, lane)
    elif core.method == ACI:
        aci.aim(core, lane)
    elif core.method == DTACI:
        dtaci.aim(core, lane)
    else:
        feedback.rest(lane)


@inlined
def limits(core: Record, lane: Record, zero: float) -> tuple[float, float]:
    """Return the lowest and highest residual to accept, and fill the memo.

    Only this hook may read `tail.value`. It must change no state, because predictions that are
    never kept call it too.
    """
    core.memo[0] = lane.seen
    if core.method == ADAPTIVE:
        return adaptive.limits(core, lane, zero)
    if core.method == PID:
        return pid.limits(core, lane)
    if core.method == WEIGHTED:
        return weighted.limits(core, lane)
    return split.limits(core, lane)


@inlined
def frame(core: Record, lane: Record, zero: float) -> tuple[float, float, float]:
    """Return the residual that a window value of 0 stands for, and the units below and above."""
    return adaptive.frame(core, lane, zero) if core.method == ADAPTIVE else (0.0, 1.0, 1.0)


@inlined
def learn(core: Record, lane: Record, residual: float, miss: int, place: int) -> float:
    """Learn from a label, with its memo in place, and return the value that joins the window.

    `miss` is 1 above the interval, -1 below it or outside a label set, and 0 inside. `place` is
    the number of scores in the window below this one, if `core.places` is set. The residual is
    never NaN, but it is infinite if it overflowed.
    """
    if core.method == SPLIT:
        return residual
    if core.method == ADAPTIVE:
        return adaptive.learn(core, lane, residual, miss)
    if core.method == ACI:
        aci.learn(core, lane, miss)
    elif core.method == DTACI:
        dtaci.learn(core, lane, place)
    elif core.method == PID:
        pid.learn(core, lane, residual, miss)
    else:
        weighted.learn(core, lane, residual)
    return residual
