"""Entry points for `Monitor`, which runs the exchangeability test with no window."""

import numpy as np

from ...jit import entry, step
from ...jit.pointers import Record
from .. import incident
from ..memory import core_at, lane_at
from . import betting


@step
def _watch(core: Record, lane: Record, score: float) -> None:
    lane.seen += 1
    if betting.update(core, lane, score, core.clock):
        incident.raise_alarm(core, lane, core.clock)


@entry("i8(i8, i8, f8)")
def watch_one(address: int, number: int, score: float) -> int:
    """Take a score, and return the number of alarms waiting."""
    core = core_at(address)
    _watch(core, lane_at(core, number), score)
    return core.notice_count


@entry("void(i8, i8, given(f8))")
def watch_many(address: int, number: int, scores: np.ndarray) -> None:
    core = core_at(address)
    lane = lane_at(core, number)
    for index in range(len(scores)):
        _watch(core, lane, scores[index])
