"""The records of the two tests."""

from .base import BUFFER, FLOAT, INT, record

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
    onset_labels=INT,  # the whole engine's
)

INCIDENT = record(
    broken=INT,
    cut=INT,  # scores numbered below this predate the change
    quiet_until=INT,
    alarms=INT,
    incidents=INT,
)
