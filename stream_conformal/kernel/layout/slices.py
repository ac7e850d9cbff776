"""The records of the slices."""

import numpy as np

from .alerts import TALLY
from .base import FLOAT, INT, record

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
    low=FLOAT,  # the least and greatest value that is no stray
    high=FLOAT,
    counted=INT,  # the engine's labels before the latest strays
    stray_count=INT,
    strays=(FLOAT, SAMPLED),  # in order
    strays_missed=(np.int8, SAMPLED),
    new_edges=(FLOAT, EDGES),
)
