"""Calibrated probabilities and decisions. Each group learns its own, from the `LESSON` in the memo.

An engine with neither option never compiles these parts.
"""

from ...jit import inlined, need, part
from ...jit.pointers import Record
from .. import history, parts
from ..layout.core import CORE
from ..layout.lane import LANE
from . import calibration, decisions, weights
from .case import CALIBRATED, CLASSES, advice_of, floats_in, integers_in, lesson_of


@part("void(Core, Lane)", Core=CORE, Lane=LANE)
def advise(core: Record, home: Record) -> None:
    """Calibrate the case in hand, decide it or not, and write its lesson."""
    sets, lesson = core.sets, lesson_of(core)
    likeliest = calibration.apply(core, home, lesson)
    sets.decision = -1
    if likeliest >= 0:
        lesson.choice = integers_in(core, CLASSES)[likeliest]
        lesson.risk = 1 - floats_in(core, CALIBRATED)[likeliest]
        may_decide = sets.max_error > 0 and home.advice.size > 0
        if may_decide and decisions.dares(
            advice_of(home).ledger, core.ledger, lesson, sets.max_error
        ):
            sets.decision, lesson.decided = likeliest, 1.0


@part("void(Core, Lane, b1)", Core=CORE, Lane=LANE)
def _learn(core: Record, home: Record, is_current: bool) -> None:
    lesson = lesson_of(core)
    home.figures.decidable += 1
    home.figures.decisions += int(lesson.decided)
    home.figures.wrong_decisions += int(lesson.decided) * (lesson.choice != lesson.label)
    history.keep_time(core, home)
    confidence = 1 - lesson.risk if lesson.choice else 0.0
    parts.add_choice(core, confidence, int(lesson.decided), int(lesson.choice == lesson.label))
    if is_current:
        weights.make_room(core, home, int(lesson.count))
        calibration.learn(core, home, lesson)
        if lesson.choice and core.sets.max_error:
            decisions.learn(advice_of(home).ledger, core.ledger, lesson, core.sets.max_error)


@inlined
def note_label(core: Record, home: Record, is_current: bool) -> None:
    """Count the label whose memo is in place, and learn it if it is the present model's."""
    if core.sets.advises:
        _learn(core, home, is_current)


def need_parts() -> None:
    need(advise)
    need(_learn)
