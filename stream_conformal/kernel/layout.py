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

TAIL = record(
    rank=INT,  # the order statistic that the method asks for
    value=FLOAT,  # and its answer
    drawn=INT,  # whether the blocks hold the scores strictly between floor and ceiling
    edition=INT,  # equals that of the core while a SortedList holds them too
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
    outdated=INT,  # labels for predictions from before a recalibration, which are not learnt
    expired=INT,
)

TALLY = record(
    onset=FLOAT,  # the time at which its evidence last left zero
    began=INT,  # and its count of labels then
    touched=INT,  # its count of labels at the last miss
    evidence=np.float32,
    usual=np.float32,
    misses=np.float32,
    open=np.int32,
)

HABITS = record(
    unit=FLOAT,  # its usual error
    errors=FLOAT,  # the number that were not zero
    lately=FLOAT,  # its latest errors, in units
    y=FLOAT,  # of the last label
    y_pred=FLOAT,
    labels=INT,
    labelled_at=INT,  # the engine's count of labels at its last
    latest=FLOAT,  # prediction
    centre=FLOAT,
    spread=FLOAT,
    pace=FLOAT,  # the usual log of a move from one prediction to the next
    moves=FLOAT,
    predicted_at=INT,
    missed=TALLY,
    gross=TALLY,
)
"""What is usual for a group, so that alerts can pool groups of any scale."""

MARK = record(labels=INT, misses=INT)

SLICE = record(labels=INT, misses=INT, tally=TALLY, mark=MARK, earlier_mark=MARK)
"""The marks are its counts at two past moments. What has come since the earlier one is recent."""

MAX_CONTEXT, EDGES, SAMPLED = 64, 16, 256

COLUMN = record(
    has_categories=INT,
    sampled=INT,
    waiting=INT,  # labels that have taken the sample's place, and are yet to be counted
    batches=INT,  # of such labels
    edges=(FLOAT, EDGES),  # of its ranges, once it has been sampled
    values=(FLOAT, SAMPLED),  # its first, in order; for the classes, the label in each place
    missed=(np.int8, SAMPLED),
)

OK, WARMING_UP, BROKEN = 0, 1, 2  # from best to worst
STATES = ("ok", "warming_up", "broken")

LANE = record(
    number=INT,
    home=INT,  # the lane of its group: itself, unless it serves one class
    salt=INT,  # seeds its random draws
    seen=INT,  # labels learnt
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
    hour_row=INT,  # its group's latest rows in the history
    day_row=INT,
    sizing=SIZING,
    tails=(TAIL, 2),  # upper, then lower
)

ENTRY = record(
    key=INT,
    serial=INT,  # its place in the order of arrival
    first=FLOAT,  # of a prediction, as in `scoring`; of an outcome, its residual
    second=FLOAT,  # of an outcome or a label, y
    lower=FLOAT,
    upper=FLOAT,
    content=np.int32,  # the digest of the event; of an outcome, the bits of its prediction's size
    lane=np.int32,
    next=np.int32,  # in its chain, among the doubted, or among the free slots
    kind=np.int8,
    state=np.int8,  # of its lane, when it was issued
    recurs=np.int8,  # whether its id had been seen before
    label_class=np.uint8,  # of a classifier's outcome, its place among the slices
)

CELL = record(key=INT, link=np.int32, mark=np.int32)

JOIN = record(
    serial=INT,  # of the next entry
    closed=INT,  # ids, in the present era
    entries=BUFFER,
    slots=INT,  # ever used
    free=INT,
    counts=(INT, 9),  # of slots, by kind
    cells=BUFFER,
    next_cells=BUFFER,
    cells_used=INT,
    cells_allowed=INT,
    era=INT,
    last_key=INT,  # the key last looked for, or 0
    last_place=INT,
    heap=BUFFER,
    queued=INT,
)

STRATA, DELAY_BINS = 128, 48

SAMPLE = record(
    kept_from=(INT, STRATA),  # the serial number from which each stratum has lost nothing
    delays=(FLOAT, DELAY_BINS),  # labels, by the number of bits in their delay
    horizon=INT,  # 0 until a label has come
    review_at=INT,
)

PACE = record(
    reach=FLOAT,  # a time further than this from the clock is a leap
    moves=INT,  # of the clock, since it last leapt
    votes=INT,  # the events in a row that have agreed on a leap
    voter=INT,  # the key of the last of them
    leap=FLOAT,  # how far they would move the clock, or 0
)

COUNTS = record(
    duplicates=INT,
    repeated_ids=INT,
    repeated_labels=INT,
    late_labels=INT,
    early_labels=INT,
    unknown_ids=INT,
    skipped=INT,  # missing labels that belong to no group
    out_of_order=INT,
    stray_times=INT,
    bad_rows=INT,
    unmatched=INT,
    idle_groups=INT,
)

PANEL = record(
    clock=FLOAT,  # the time that its blocks have used up
    rate=FLOAT,  # at which groups learn their units
    count=INT,  # of events in the block
    blocks=INT,
    epochs=INT,
    settled=INT,  # blocks since its levels started afresh
    age=INT,  # blocks since it paged, while that matters
    open=INT,
)

_EACH_GAUGE = (FLOAT, 11)

GAUGES = record(
    sum=_EACH_GAUGE,  # over the block
    last=_EACH_GAUGE,  # the mean of the last block
    level=_EACH_GAUGE,  # smoothed
    mean=_EACH_GAUGE,  # of past levels
    deviation=_EACH_GAUGE,
    noise=_EACH_GAUGE,  # the variance of a block
    bar=_EACH_GAUGE,
    reach=_EACH_GAUGE,  # the most that one block counts for
    lift=_EACH_GAUGE,  # the excess that has paged, and is now accepted
    peak=_EACH_GAUGE,
    seen=_EACH_GAUGE,  # three sums over this epoch, and the same over the last
    squares=_EACH_GAUGE,
    jumps=_EACH_GAUGE,
    held_seen=_EACH_GAUGE,
    held_squares=_EACH_GAUGE,
    held_jumps=_EACH_GAUGE,
)

RUN = record(length=FLOAT, peak=FLOAT, longest=FLOAT, onset=FLOAT, open=INT)

MAX_STANDING = 32

STANDING = record(
    count=INT,
    causes=(INT, MAX_STANDING),
    subjects=(INT, MAX_STANDING),
    since=(INT, MAX_STANDING),  # the engine's count of labels, or 0 for a free place
)

ALERTS = record(
    labels=INT,
    predictions=INT,
    groups=INT,  # that have ever had a label
    slices=INT,  # that have ever had a miss
    timed=INT,
    born=FLOAT,
    # Errors and predictions.
    logs=(INT, 3),
    errors=PANEL,
    shifts=PANEL,
    gauges=GAUGES,
    frozen=RUN,
    # Coverage.
    misses=INT,  # in the block
    gross=INT,
    judged_labels=INT,
    miss_rate=FLOAT,
    gross_rate=FLOAT,
    missing=(FLOAT, 2),  # the miss rate less alpha, over each span
    shortfall=FLOAT,  # that has been reported, or 0
    coverage_age=INT,
    # The arrival of labels.
    backlog=RUN,
    run_labels=INT,  # since the backlog was last clear
    run_predictions=INT,
    outdated=INT,  # labels that came, but were not learnt
    counted_labels=INT,
    gap=INT,  # predictions since the last label
    share_labels=FLOAT,
    share_predictions=FLOAT,
    halved_at=FLOAT,
    # The budget.
    pages=INT,
    waiting=INT,
    paged_at=FLOAT,
    paged_labels=INT,
    paged_predictions=INT,
    standing=STANDING,
)

EVENT = record(
    entry=ENTRY,  # the prediction, and the answer to give
    y=FLOAT,
    time=FLOAT,  # as part of its content, or NaN
    due=FLOAT,  # when the label may be learnt: NaN for at once, and infinity for never
    does=INT,
    covered=INT,
    first_serial=INT,  # of the outstanding prediction that it repeats
    next_outcome=INT,  # among those that Python has supplied
)

OUTCOME = record(serial=FLOAT, lane=FLOAT, residual=FLOAT, y=FLOAT, lower=FLOAT, upper=FLOAT)
"""What a label means for one prediction, where Python has worked that out. The memo follows."""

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

REPORT = record(
    subject=FLOAT,
    kind=FLOAT,
    cause=FLOAT,
    amount=FLOAT,
    other=FLOAT,
    time=FLOAT,
    labels=FLOAT,
    predictions=FLOAT,
)
"""A notice about an alert. It has the size of a `NOTICE`, and its `kind` in the same place."""

PERIOD = record(
    group=FLOAT,
    start=FLOAT,
    day_row=FLOAT,  # of a group's hour, the row that it will be added to
    labels=FLOAT,
    covered=FLOAT,
    unbounded=FLOAT,
    harmed=FLOAT,  # labels that came while harm was signalled
    total_width=FLOAT,
    total_miss=FLOAT,  # the distance by which labels fell outside
)

LEDGER = record(rows=BUFFER, dropped=INT, closed=INT, last=INT, lost=FLOAT)
"""Periods, numbered from 1. `lost` is the start of the last that was dropped."""

LEDGERS = ("hours", "days", "whole_hours", "whole_days")

HISTORY = record(
    labels=INT,
    timed=INT,
    start=FLOAT,  # of the present hour
    end=FLOAT,
    day=FLOAT,
    **dict.fromkeys(LEDGERS, LEDGER),
)

TRACE = record(lane=FLOAT, time=FLOAT, y=FLOAT, lower=FLOAT, upper=FLOAT, evidence=FLOAT)

MAX_MEMO, MAX_MAIL = 32, 64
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
    is_given=INT,  # whether the event has a context
    given=(FLOAT, MAX_CONTEXT),
    lanes=INT,
    lane_count=INT,
    take=INT,  # the address of `single.take`, for `tickets`
    spare_ticket=INT,
    doing=INT,  # what the thread that holds the engine's lock is doing, or 0
    in_batch=INT,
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
    ties=INT,  # the scores equal to the one being learnt, if the method needs places
    mail=(INT, MAX_MAIL),
    mailed_bands=(INT, MAX_MAIL),
    mailed_scores=(FLOAT, MAX_MAIL),
    mail_count=INT,
)
