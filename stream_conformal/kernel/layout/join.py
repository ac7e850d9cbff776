"""The records of the clock, the join and the event in hand."""

import numpy as np

from .base import BUFFER, FLOAT, INT, record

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
    closed=INT,  # the ids closed in the present era
    entries=BUFFER,
    slots=INT,  # how many have ever been used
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
    marks=(FLOAT, 2),  # the clock a few moves ago, the earlier first
    reaches=(FLOAT, 2),  # and the reach at each
    trail=FLOAT,  # the latest time of recent events that fell between marks[0] and the clock
    trail_start=FLOAT,
    trail_moves=INT,
    behind_trail=INT,  # such events in a row that were earlier than the trail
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
    outside_limits=INT,
    bad_rows=INT,
    unmatched=INT,
    idle_groups=INT,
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
