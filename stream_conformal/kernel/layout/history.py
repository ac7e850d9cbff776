"""The records of the history."""

from .base import BUFFER, FLOAT, INT, record
from .lane import MAX_FURTHER

HOUR, DAY = 3600e6, 86_400e6
SHORT_RUN, LONG_RUN = 500.0, 10_000.0
"""The labels that stand in for an hour and a day, if there are no times."""

DAYS_BY_THE_HOUR = 31

UNDATED = -DAY * 2.0**100
"""The start of the one period that holds the labels from before the first time."""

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

PART = record(
    part=FLOAT,
    value=FLOAT,  # a number in the slice's range, a level's alpha, or a tenth of confidence
    start=FLOAT,
    day_row=FLOAT,  # of an open row, the last that it was added to among the days
    labels=FLOAT,
    covered=FLOAT,
    unbounded=FLOAT,
    total=FLOAT,  # of widths, or of confidences
)

CONFIDENCES = 10
OTHER_PARTS = MAX_FURTHER + 2 + CONFIDENCES
"""Beside slices: the further levels, the two counts of decisions, and each tenth of confidence."""

LEDGERS = {
    **dict.fromkeys(("hours", "days", "whole_hours", "whole_days"), PERIOD),
    **dict.fromkeys(("part_hours", "part_days"), PART),
}
"""The kind of row in each."""

MOST_STRETCHES = 3

WORST = record(
    surplus=(FLOAT, MOST_STRETCHES),
    labels=(INT, MOST_STRETCHES),  # for bounded answers
    misses=(INT, MOST_STRETCHES),
    first=(INT, MOST_STRETCHES),  # the count of all labels before it, and at its end
    last=(INT, MOST_STRETCHES),
    start=(FLOAT, MOST_STRETCHES),  # the clock at those two
    end=(FLOAT, MOST_STRETCHES),
)
"""The runs of labels with the most surplus misses."""

PRESENT_RUN = record(
    surplus=FLOAT,
    labels=INT,
    misses=INT,
    first=INT,
    last=INT,
    start=FLOAT,
    place=INT,  # the entry of `WORST` that it would replace
)

HISTORY = record(
    labels=INT,
    block_end=INT,  # the count of labels at which the present block is full
    misses=INT,  # in that block
    unbounded=INT,
    earliest=FLOAT,  # the hour is unchanged while earliest <= clock < too_late
    too_late=FLOAT,
    timed=INT,
    start=FLOAT,  # of the present hour
    end=FLOAT,
    day=FLOAT,
    # Predictions below this serial number were made for an earlier alpha. The last of their
    # labels came at this count and time.
    handover=record(serial=INT, labels=INT, time=FLOAT),
    run=PRESENT_RUN,
    worst=WORST,
    open_parts=(PART, OTHER_PARTS),
    **dict.fromkeys(LEDGERS, LEDGER),
)
