"""One `LANE` for each window, and one `LEVEL` for each alpha."""

from .alerts import HABITS
from .base import BUFFER, FLOAT, INT, record
from .watch import HARM, HARM_BETS, HARM_SIZES, INCIDENT, WATCH
from .window import RING, SIZING, TAIL

MAX_FURTHER = 20

LEVEL = record(
    alpha=FLOAT,
    numerator=FLOAT,  # of the share that one tail may miss
    denominator=FLOAT,
    scores_needed=INT,
    parameters=(FLOAT, 4),  # of the method
    follows=INT,  # whether it is one of the further levels, which share another's scores
    memo_at=INT,  # where in `core.memo` its method's memo starts
    harm_sizes=(INT, HARM_SIZES),  # the window sizes at which the tolerated miss rate steps down
    harm_odds=(FLOAT, (HARM_SIZES, 2, HARM_BETS)),  # by that step, and missed
    relief_odds=(FLOAT, (HARM_SIZES, 2)),
)
"""What follows from one alpha. The engine's own is number 0. Further ones or classes' follow."""

FIGURES = record(
    covered=INT,
    expected=FLOAT,  # the sum of k / (m + 1), with which `covered` compares
    bounded=INT,
    total_width=FLOAT,
    recent_covered=FLOAT,
    recent_weight=FLOAT,
    skipped=INT,
    outdated=INT,  # labels for predictions from before a recalibration, which are not learnt
    expired=INT,
    decidable=INT,  # a group's labels under the present `max_error`
    decisions=INT,  # those of them that had been decided
    wrong_decisions=INT,
)

OK, WARMING_UP, BROKEN = 0, 1, 2  # from best to worst
STATES = ("ok", "warming_up", "broken")

LANE = record(
    number=INT,
    home=INT,  # the lane of its group: itself, unless it serves one class or a further level
    level=INT,
    follower=INT,  # the lane that serves its next further level, or 0
    step=INT,  # how many steps ahead its forecasts look, or 0
    lead=FLOAT,  # and about how long that is
    salt=INT,  # seeds its random draws
    seen=INT,  # labels learnt
    issued=INT,  # a group's predictions, if each has random draws
    used_at=FLOAT,
    fresh_from=INT,  # the serial number of the first prediction since it was recalibrated
    pending=INT,
    ring=RING,
    figures=FIGURES,
    watch=WATCH,
    harm=HARM,
    incident=INCIDENT,
    habits=HABITS,
    method=BUFFER,
    advice=BUFFER,  # what a classifier's group has learnt for calibration and decisions
    hour_row=INT,  # its group's latest rows in the history
    day_row=INT,
    sizing=SIZING,
    tails=(TAIL, 2),  # upper, then lower
)
