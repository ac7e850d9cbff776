"""The test that issued intervals miss too often: Shiryaev-Roberts on the misses themselves.

Each bet is on a miss rate above the tolerated one, so it loses on average while the true rate is
tolerable, and t such labels raise at most t / arl signals in expectation.
"""

import numpy as np

from ...jit import inlined, step
from ...jit.pointers import Record
from .. import mail
from ..layout.watch import HARM_BETS
from ..memory import level_of
from .experts import COVERAGE

_ODDS_RATIOS = np.array([1.4, 2.2, 5.0])
_UNREMARKABLE = 200.0  # evidence below this marks the time before the harm began
_RELIEF = 1000.0  # the likelihood ratio in favour of alpha that ends a signal


def payoffs(alpha: float, tolerated: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the payoffs of a hit and a miss: for each bet on harm, and for the bet on recovery."""
    odds = _ODDS_RATIOS * tolerated / (1 - tolerated)
    rates = odds / (1 + odds)
    harm = np.array([(1 - rates) / (1 - tolerated), rates / tolerated])
    return harm, np.array([(1 - alpha) / (1 - rates[0]), alpha / rates[0]])


@inlined
def update(core: Record, lane: Record, missed: int, time: float) -> None:
    harm, level, row = lane.harm, level_of(core, lane), lane.sizing.harm_step
    if harm.harmed:
        harm.relief = max(1.0, harm.relief * level.relief_odds[row, missed])
        if harm.relief >= _RELIEF:
            restart(lane)
            _note_episode(core, lane, time, core.history.labels)
        return
    evidence = 0.0
    for bet in range(HARM_BETS):
        wealth = (harm.wealth[bet] + 1 / HARM_BETS) * level.harm_odds[row, missed, bet]
        harm.wealth[bet] = wealth
        evidence += wealth
    calm = evidence < _UNREMARKABLE
    harm.onset = lane.seen - 1 if calm else harm.onset
    harm.onset_time = time if calm else harm.onset_time
    harm.onset_labels = core.history.labels - 1 if calm else harm.onset_labels
    if evidence >= core.arl:
        _signal(core, lane, time)


@step
def _signal(core: Record, lane: Record, time: float) -> None:
    lane.harm.harmed, lane.harm.relief = 1, 1.0
    notice = mail.new_notice(core, lane)
    notice.kind, notice.time = COVERAGE, time
    notice.change_index, notice.change_time = lane.harm.onset, lane.harm.onset_time
    began = lane.harm.onset_time if lane.harm.onset_time > -np.inf else time
    _note_episode(core, lane, began, lane.harm.onset_labels)


@step
def _note_episode(core: Record, lane: Record, time: float, labels: int) -> None:
    notice = mail.new_notice(core, lane)
    notice.kind, notice.time, notice.index = mail.EPISODE, time, labels
    notice.opens = lane.harm.harmed


@step
def restart(lane: Record) -> None:
    lane.harm.harmed = 0
    for bet in range(HARM_BETS):
        lane.harm.wealth[bet] = 0.0
