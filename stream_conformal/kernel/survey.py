"""Starting and reading the trace of the latest labels."""

import numpy as np

from ..jit import entry
from ..jit.pointers import move, shifted
from .lane import TRACE_FLOATS
from .memory import core_at, floats, floats_of, resize


@entry("i8(i8, i8)")
def start_trace(address: int, capacity: int) -> int:
    """Keep at least the last `capacity` labels from now on, and return the first one's number."""
    core = core_at(address)
    if core.trace.size < capacity * TRACE_FLOATS:
        resize(core.trace, capacity * TRACE_FLOATS)
        core.trace_start, core.trace_offset = core.traced, 0
    return core.traced


@entry("UniTuple(i8, 2)(i8, i8, f8[::1])")
def read_trace(address: int, cursor: int, points: np.ndarray) -> tuple[int, int]:
    """Copy out the points from `cursor` on that remain. Return their count and the next cursor."""
    core, width = core_at(address), TRACE_FLOATS
    capacity = core.trace.size // width
    start = max(cursor, core.trace_start, core.traced - min(capacity, len(points) // width))
    wanted, target = (core.traced - start) * width, floats_of(points)
    newer = min(wanted, core.trace_offset)  # the rest lie at the end of the buffer
    older, source = wanted - newer, floats(core.trace)
    move(target, shifted(source, core.trace.size - older), older)
    move(shifted(target, older), shifted(source, core.trace_offset - newer), newer)
    return core.traced - start, core.traced
