"""The runs of labels with the most surplus misses. The history may be too coarse to show them.

It is a CUSUM over short blocks. A run ends once later hits have cancelled its surplus.
"""

from ..formulas.shortfall import STRETCH, tolerated
from ..jit import inlined
from ..jit.pointers import Record
from .layout.history import MOST_STRETCHES

BLOCK = 50
"""The labels in a block. It divides the runs that stand in for hours when there are no times."""


@inlined
def close_block(core: Record) -> None:
    """Take the labels since the last block. The next one, which starts now, is not counted yet."""
    history, run = core.history, core.history.run
    bounded = history.labels - run.last - history.unbounded
    run.labels += bounded
    run.misses += history.misses
    run.surplus += history.misses - bounded * tolerated(core.alpha, STRETCH)
    run.last, history.misses, history.unbounded = history.labels, 0, 0
    if run.surplus > history.worst.surplus[run.place]:
        _record(history, core.clock)
    if run.surplus <= 0:
        run.surplus, run.labels, run.misses = 0.0, 0, 0
        run.first, run.start = history.labels, core.clock
        for place in range(MOST_STRETCHES):
            if history.worst.surplus[place] < history.worst.surplus[run.place]:
                run.place = place


@inlined
def _record(history: Record, time: float) -> None:
    run, worst, place = history.run, history.worst, history.run.place
    worst.surplus[place], worst.misses[place] = run.surplus, run.misses
    worst.labels[place], worst.first[place], worst.last[place] = run.labels, run.first, run.last
    worst.start[place], worst.end[place] = run.start, time
