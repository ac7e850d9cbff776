"""Dynamically tuned ACI (Gibbs and Candes, 2024), in the form that averages its experts' levels."""

import math

from ...jit import inlined, locates
from ...jit.pointers import Record
from ..layout.base import FLOAT, record
from ..memory import level_of
from . import feedback
from .feedback import FEEDBACK, UPPER
from .storage import address_of

MEMO = feedback.MEMO

_EXPERTS, _SMALLEST_STEP = 8, 0.001  # each step is twice the last
_HORIZON = 500  # the stretch of labels over which the paper bounds its regret
_SHARE = 1 / (2 * _HORIZON)

_PANEL = record(shifts=(FLOAT, _EXPERTS), weights=(FLOAT, _EXPERTS), shift=FLOAT)
"""Levels are kept as shifts from the tail's allowance."""

STATE = record(feedback=FEEDBACK, panels=(_PANEL, 2))
_FLOATS = STATE.itemsize // 8


def learning_rate(level: float) -> float:
    """Return the paper's rate for the experts' weights."""
    return math.sqrt(3 / _HORIZON * (math.log(_EXPERTS * _HORIZON) + 2)) / (level * (1 - level))


@locates(STATE)
def _state(lane: Record) -> int:
    return address_of(lane.method, _FLOATS)


def aim(core: Record, lane: Record) -> None:
    state = _state(lane)
    for side in range(core.tails):
        feedback.aim_at(
            core, lane, side, feedback.allowance(core, lane) + state.panels[side].shift, 0
        )


def learn(core: Record, lane: Record, residual: float, miss: int, place: int) -> float:
    state, size = _state(lane), lane.ring.count
    feedback.note_delay(state.feedback, feedback.delay(core, lane))
    for side in range(core.tails):
        panel = state.panels[side]
        if state.feedback.labels == 1:
            for expert in range(_EXPERTS):
                panel.weights[expert] = 1 / _EXPERTS
        as_extreme = size - place if side == UPPER else place + core.ties
        _revise(core, lane, panel, (as_extreme + 1) / (size + 1), 1 / (1 + state.feedback.lag))
    return residual


@inlined
def _revise(core: Record, lane: Record, panel: Record, p_value: float, pace: float) -> None:
    """Judge each expert by pinball loss against the level at which the label would be missed."""
    allowance, total = feedback.allowance(core, lane), 0.0
    for expert in range(_EXPERTS):
        margin = p_value - allowance - panel.shifts[expert]
        slope = allowance - (margin <= 0)
        # The cap matters only for a tiny alpha, where every weight could round to zero.
        panel.weights[expert] *= math.exp(
            -min(level_of(core, lane).parameters[0] * pace * slope * margin, 500.0)
        )
        total += panel.weights[expert]
        panel.shifts[expert] += _SMALLEST_STEP * (1 << expert) * pace * slope
    panel.shift = 0.0
    for expert in range(_EXPERTS):
        panel.weights[expert] = (1 - _SHARE) * panel.weights[expert] / total + _SHARE / _EXPERTS
        panel.shift += panel.weights[expert] * panel.shifts[expert]
