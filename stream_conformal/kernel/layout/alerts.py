"""The records of the alerts."""

import numpy as np

from .base import FLOAT, INT, record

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
    latest=FLOAT,  # its last prediction
    centre=FLOAT,
    spread=FLOAT,
    pace=FLOAT,  # the usual log of a move from one prediction to the next
    moves=FLOAT,
    low=FLOAT,  # the range of its predictions
    high=FLOAT,
    unbounded_moves=FLOAT,  # those from before the range was kept
    predicted_at=INT,
    gap=FLOAT,  # its predictions since its last label
    longest_gap=FLOAT,
    missed=TALLY,
    gross=TALLY,
)
"""What is usual for a group, so that alerts can pool groups of any scale."""

PANEL = record(
    clock=FLOAT,  # the time that its blocks have used up
    rate=FLOAT,  # the learning rate for groups' usual errors or predictions
    count=INT,  # of events in the block
    blocks=INT,
    epochs=INT,
    settled=INT,  # blocks since its levels started afresh
    age=INT,  # blocks since it paged, while that matters
    open=INT,
)

_EACH_GAUGE = (FLOAT, 12)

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
    late=_EACH_GAUGE,  # the epochs of its panel that it has missed
)

BLOCK = 16

FRESH = record(
    count=INT,
    errors=(FLOAT, BLOCK),
    label_moves=(FLOAT, BLOCK),
    prediction_moves=(FLOAT, BLOCK),
)
"""The labels that are yet to be summed, in their groups' units."""

RUN = record(length=FLOAT, peak=FLOAT, longest=FLOAT, onset=FLOAT, open=INT)

MAX_STANDING = 32

STANDING = record(
    count=INT,
    causes=(INT, MAX_STANDING),
    subjects=(INT, MAX_STANDING),
    since=(INT, MAX_STANDING),  # the engine's count of labels, or 0 for a free place
)

ENDINGS = record(
    group=INT,  # the lane of the newest, and the engine's count of labels before its first
    began=INT,
    count=INT,  # of groups that have had their labels in one run
    tally=TALLY,
    is_open=INT,
)

CAUSES = 12

ALERTS = record(
    labels=INT,
    predictions=INT,
    groups=INT,  # that have ever had a label
    slices=INT,  # that have ever had a miss
    timed=INT,
    born=FLOAT,
    # Errors and predictions.
    fresh=FRESH,
    logs=(INT, 2),  # of the errors and of their moves, summed over the block
    moves=(FLOAT, 4),  # of the errors, labels and predictions, and the errors themselves, likewise
    totals=(FLOAT, 4),  # the same, over the last few blocks
    errors=PANEL,
    shifts=PANEL,
    gauges=GAUGES,
    frozen=RUN,
    echoes=RUN,
    outside=RUN,
    strays=INT,  # predictions outside their range, in the block
    run_strays=INT,
    run_blocks=INT,
    endings=ENDINGS,
    # Coverage.
    misses=INT,  # in the block
    gross=INT,
    judged_labels=INT,
    miss_rate=FLOAT,
    gross_rate=FLOAT,
    missing=(FLOAT, 2),  # the miss rate less alpha, over each span
    shortfall=FLOAT,  # the excess miss rate of the open alert, or 0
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
    has_waited=INT,  # whether labels have been late, so that no further trial may start
    trial_from=INT,  # the count of predictions when the trial in `arrivals` began, or 0
    trial_start=FLOAT,
    # The budget.
    pages=INT,
    waiting=INT,
    paged_at=FLOAT,
    paged_labels=INT,
    paged_predictions=INT,
    standing=STANDING,
    told=(FLOAT, CAUSES + MAX_STANDING),  # how bad each lasting finding was last said to be
)
