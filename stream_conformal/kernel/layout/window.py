"""The records of a lane's window."""

from .base import BUFFER, FLOAT, INT, record

RING = record(
    values=BUFFER,  # residuals, oldest at `head`
    times=BUFFER,  # when each arrived; timed windows only
    head=INT,
    count=INT,
    end=INT,  # one past the label number of the newest
)

NEARBY = 7
"""How many neighbouring scores Python reads from a SortedList at a time."""

HELD = 8
"""How many changes to a SortedList may wait for its next read."""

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
    nearby=(FLOAT, NEARBY),  # the scores last read from the SortedList
    nearby_start=INT,  # the index that the first of them has now
    nearby_count=INT,  # or 0 once the list has changed among them
    held=(FLOAT, HELD),  # the scores that the list has yet to add or remove
    held_count=INT,
    held_adds=INT,  # a bit for each of them that is to be added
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
