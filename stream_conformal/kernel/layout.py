"""The records that compiled steps read and write: one `CORE` an engine, one `LANE` a window."""

from typing import Any

import numpy as np

INT, FLOAT = np.int64, np.float64


def record(**fields: Any) -> np.dtype:
    """Build a record type. A field is a type, a record or `(type, shape)`."""
    return np.dtype(list(fields.items()), align=True)


BUFFER = record(address=INT, size=INT)
"""A growable run of `size` floats, owned by the record that holds it."""

RING = record(
    values=BUFFER,  # residuals, oldest at `head`
    times=BUFFER,  # when each arrived; timed windows only
    head=INT,
    count=INT,
    end=INT,  # one past the label number of the newest
)

UNBUILT, IN_BLOCKS, IN_SORTED_LIST = 0, 1, 2

TAIL = record(
    rank=INT,  # the order statistic that the method asks for
    value=FLOAT,  # and its answer
    form=INT,  # where the scores strictly between floor and ceiling are held
    floor=FLOAT,
    ceiling=FLOAT,
    below=INT,
    at_floor=INT,
    inside=INT,
    at_ceiling=INT,
    picked=INT,  # the index among those that gave `value`, or -1
    crowd=INT,  # how many may gather inside before the band is drawn again
    doublings=INT,
    built_at=INT,
    pool=BUFFER,
    directory=BUFFER,
    blocks=INT,
    room=INT,
    cursor=INT,  # the block last selected from
    before=INT,  # and the number of scores ahead of it
)
"""Derived from the ring, so never saved."""

SIZING = record(places=INT, rank=INT, coverage=FLOAT, harm_step=INT)
"""The conformal rank, and the coverage that it gives, for a window of `places - 1` scores."""

MAX_CELLS, EXPERTS = 24, 32

BETS = record(
    edges=(FLOAT, MAX_CELLS),
    tie_breaks=(FLOAT, MAX_CELLS),
    urn=(FLOAT, MAX_CELLS),
    wealth=(FLOAT, EXPERTS),
)

WATCH = record(
    bag=BUFFER,  # `kept` sorted scores, then `fresh` ones
    bets=BUFFER,  # one BETS
    cells=BUFFER,  # a byte for each recent bet
    times=BUFFER,  # and its event time
    kept=INT,
    fresh=INT,
    rounds=INT,  # bets since the warm-up
    previous=INT,
    first=FLOAT,  # the first score of the warm-up
    varied=INT,  # whether any other value has been seen since
    urn_total=FLOAT,
    evidence=FLOAT,
)

HARM_BETS, HARM_SIZES = 3, 24

HARM = record(
    wealth=(FLOAT, HARM_BETS),
    relief=FLOAT,
    harmed=INT,
    onset=INT,
    onset_time=FLOAT,
)

INCIDENT = record(
    broken=INT,
    cut=INT,  # scores numbered below this predate the change
    quiet_until=INT,
    alarms=INT,
    incidents=INT,
)

FIGURES = record(
    covered=INT,
    expected=FLOAT,  # the sum of k / (m + 1), with which `covered` compares
    bounded=INT,
    total_width=FLOAT,
    recent_covered=FLOAT,
    recent_weight=FLOAT,
    skipped=INT,
    queued=INT,
    expired=INT,
)

OK, WARMING_UP, BROKEN = 0, 1, 2  # from best to worst
STATES = ("ok", "warming_up", "broken")

LANE = record(
    number=INT,
    home=INT,  # the lane of its group: itself, unless it serves one class
    salt=INT,  # seeds its random draws
    seen=INT,  # labels learnt
    used_at=FLOAT,
    state=INT,
    ring=RING,
    figures=FIGURES,
    watch=WATCH,
    harm=HARM,
    incident=INCIDENT,
    method=BUFFER,
    sizing=SIZING,
    tails=(TAIL, 2),  # upper, then lower
)

QUEUE = record(
    heap=BUFFER,
    slots=BUFFER,
    count=INT,
    used=INT,  # slots ever handed out
    free=INT,  # one more than the first free slot, or 0
    serial=INT,
)

NOTICE = record(
    lane=FLOAT,
    kind=FLOAT,
    index=FLOAT,
    change_index=FLOAT,
    time=FLOAT,
    change_time=FLOAT,
    incident=FLOAT,
    opens=FLOAT,
)

TRACE = record(lane=FLOAT, time=FLOAT, y=FLOAT, lower=FLOAT, upper=FLOAT, evidence=FLOAT)

MAX_MEMO, MAX_MAIL = 32, 32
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
    alpha=FLOAT,
    numerator=FLOAT,
    denominator=FLOAT,
    scores_needed=INT,
    # The method.
    hooks=record(aim=INT, limits=INT, frame=INT, learn=INT),  # addresses, or 0 to act as split
    parameters=(FLOAT, 8),
    memo_size=INT,
    places=INT,  # it needs each score's place in the window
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
    harm_sizes=(INT, HARM_SIZES),  # the window sizes at which the tolerated miss rate steps down
    harm_odds=(FLOAT, (HARM_SIZES, 2, HARM_BETS)),  # by that step, and missed
    relief_odds=(FLOAT, (HARM_SIZES, 2)),
    max_age=FLOAT,
    # Saved with the lanes.
    clock=FLOAT,
    out_of_order=INT,
    queue=QUEUE,
    shared=BUFFER,  # method state common to all lanes
    # Working space.
    lanes=INT,
    form=INT,
    scratch=BUFFER,
    second_scratch=BUFFER,
    spare=BUFFER,
    notices=BUFFER,
    notice_count=INT,
    trace=BUFFER,
    traced=INT,
    trace_start=INT,
    trace_offset=INT,  # where in the buffer the next point goes
    memo=(FLOAT, MAX_MEMO),
    ties=INT,  # the scores equal to the one being learnt, if the method needs places
    mail=(FLOAT, 2 * MAX_MAIL),
    mail_count=INT,
)
