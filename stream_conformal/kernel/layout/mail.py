"""The records that compiled steps leave for Python."""

from .base import FLOAT, record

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

TRACE = record(lane=FLOAT, time=FLOAT, y=FLOAT, lower=FLOAT, upper=FLOAT, evidence=FLOAT)

MAX_MAIL = 128
