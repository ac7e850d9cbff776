"""The one `CORE` of an engine."""

import numpy as np

from .alerts import ALERTS
from .base import BUFFER, FLOAT, INT, record
from .history import HISTORY
from .join import COUNTS, ENTRY, EVENT, JOIN, PACE, SAMPLE
from .lane import MAX_FURTHER
from .mail import MAX_MAIL
from .sets import LEDGER, SETS
from .slices import MAX_CONTEXT
from .watch import EXPERTS, MAX_CELLS

MAX_MEMO = 320
FLAG, TRIM, RESET = 0, 1, 2

CORE = record(
    # The window.
    size=INT,
    span=FLOAT,
    freezes=INT,
    # The score and its level. With two tails each takes half of alpha.
    formula=INT,
    directed=INT,
    folded=INT,  # the window is ranked by the size of its values
    classifies=INT,
    tails=INT,
    alpha=FLOAT,  # the largest, if classes have their own
    levels=INT,  # the address of the table of levels
    level_count=INT,
    further=INT,  # how many of them follow the first
    # What an interval may be.
    side=INT,  # 1 for an upper bound alone, -1 for a lower one, or else 0
    y_min=FLOAT,
    y_max=FLOAT,
    is_restricted=INT,  # by any of those three
    # The method.
    hooks=record(aim=INT, limits=INT, frame=INT, learn=INT),  # addresses, or 0 to act as split
    # A memo has the method's own part, each further level's ends, their memos, and any `LESSON`.
    memo_size=INT,  # in floats
    lesson_at=INT,  # where the `LESSON` starts
    ends_at=INT,  # where the further levels' ends start
    places=INT,  # whether the method needs each score's place in the window
    sets=SETS,
    # The two tests.
    watching=INT,
    watch_folded=INT,
    forgets=INT,
    arl=FLOAT,
    on_alarm=INT,
    cells=INT,
    experts=INT,
    cuts=(FLOAT, MAX_CELLS + 1),
    priors=(FLOAT, EXPERTS),
    kinds=(INT, EXPERTS),
    tables=INT,  # the address of each expert's chances, by previous cell and cell
    coverage_bars=(FLOAT, 2),
    # The limits on what waits.
    max_pending=INT,
    max_age=FLOAT,
    # What the engine has taken in.
    clock=FLOAT,
    pace=PACE,
    counts=COUNTS,
    join=JOIN,
    sample=SAMPLE,
    alerts=ALERTS,
    ledger=LEDGER,  # of all groups' decisions together
    doubted=INT,  # the slot of the last doubted outcome
    history=HISTORY,
    shared=BUFFER,  # method state common to all lanes
    contexts=BUFFER,  # `context_width` floats for each slot of the join
    # Working space.
    columns=INT,
    column_count=INT,
    slices=INT,
    slice_count=INT,
    context_width=INT,
    point=np.float32,  # the case in place: the size of its prediction, its class and its context
    label_class=INT,
    context=(FLOAT, MAX_CONTEXT),
    ahead=FLOAT,  # how far past the clock lies the time that is being asked about
    is_given=INT,  # whether the event has a context
    given=(FLOAT, MAX_CONTEXT),
    lanes=INT,
    lane_count=INT,
    take=INT,  # the address of `single.take`, for `tickets`
    spare_ticket=INT,
    doing=INT,  # what the thread that holds the engine's lock is doing, or 0
    in_batch=INT,
    is_replaying=INT,  # old scores, for `reconfigure`
    rows_done=INT,
    unfinished=INT,  # set while an event is being applied, so it stays set if that fails
    warned=INT,
    event=EVENT,
    outgoing=ENTRY,  # an outcome on its way to the queue
    outcomes=BUFFER,
    outcome_count=INT,
    last_learnt=INT,
    edition=INT,
    scratch=(BUFFER, 2),
    spare=BUFFER,
    notices=BUFFER,
    notice_count=INT,
    trace=BUFFER,
    traced=INT,
    trace_start=INT,
    trace_offset=INT,  # where in the buffer the next point goes
    memo=(FLOAT, MAX_MEMO),
    shape=record(centre=FLOAT, spreads=(FLOAT, 2)),  # what `adaptive` expects of the case in hand
    positions=(FLOAT, MAX_CONTEXT + 1),  # and where that lies in each term of its model
    further_ends=(FLOAT, 2 * MAX_FURTHER),  # of the answer just given
    ties=INT,  # the scores equal to the one being learnt, if the method needs places
    mail=(INT, MAX_MAIL),
    mailed_bands=(INT, MAX_MAIL),
    mailed_scores=(FLOAT, MAX_MAIL),
    mail_count=INT,
    is_refilling=INT,  # whether `scratch` holds scores that Python has yet to read
)
