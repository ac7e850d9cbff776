"""Adaptive conformal inference (Gibbs and Candes, 2021): each miss lowers the level by a step."""

from ...jit import locates
from ...jit.pointers import Record
from ..memory import level_of
from . import feedback
from .feedback import FEEDBACK
from .storage import address_of

STATE, MEMO = FEEDBACK, feedback.MEMO
_FLOATS = STATE.itemsize // 8


@locates(STATE)
def _state(lane: Record) -> int:
    return address_of(lane.method, _FLOATS)


def aim(core: Record, lane: Record) -> None:
    state, step_size = _state(lane), level_of(core, lane).parameters[0]
    for side in range(core.tails):
        level = feedback.allowance(core, lane) - step_size * feedback.pressure(state, side)
        feedback.aim_at(core, lane, side, level, 0)


def learn(core: Record, lane: Record, residual: float, miss: int, place: int) -> float:
    state, step_size = _state(lane), level_of(core, lane).parameters[0]
    feedback.note_delay(state, feedback.delay(core, lane))
    feedback.note_miss(
        core, lane, state, miss, (1 / core.tails - feedback.allowance(core, lane)) / step_size
    )
    return residual
