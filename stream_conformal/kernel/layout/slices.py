"""The records of the slices."""

import numpy as np

from .alerts import TALLY
from .base import FLOAT, INT, record
from .history import PART

MARK = record(labels=INT, misses=INT)

SLICE = record(labels=INT, misses=INT, tally=TALLY, mark=MARK, earlier_mark=MARK, period=PART)
"""The marks are its counts at two past moments. What has come since the earlier one is recent."""

MAX_CONTEXT, EDGES, SAMPLED = 64, 16, 256

COLUMN = record(
    has_categories=INT,
    sampled=INT,
    waiting=INT,  # labels not yet counted, which `sizes` keeps in `values` and `missed`
    hour=FLOAT,  # in which they came
    unmarked=INT,  # labels counted since the slices were last marked
    edges=(FLOAT, EDGES),  # of its ranges, once it has been sampled
    values=(FLOAT, SAMPLED),  # its first values, sorted; for the classes, each slice's label
    missed=(np.int8, SAMPLED),
    low=FLOAT,  # the least and greatest value that is no stray
    high=FLOAT,
    counted=INT,  # the engine's labels before the latest strays
    stray_count=INT,
    strays=(FLOAT, SAMPLED),  # in order
    strays_missed=(np.int8, SAMPLED),
    hours=(FLOAT, SAMPLED),  # in which each of the first values came, and later each stray
    new_edges=(FLOAT, EDGES),
    code_count=INT,
    codes=(FLOAT, SAMPLED),  # the whole numbers that have slices of their own, in order
    code_places=(np.uint8, SAMPLED),
)
