"""The records of the history."""

from .base import BUFFER, FLOAT, INT, record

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
