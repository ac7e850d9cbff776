"""Telling a few accidents from a whole kind of row."""


def is_systematic(faults: int, total: int) -> bool:
    """Whether there are too many faults to be accidents.

    Leaving out a whole kind of row, such as every negative number, would bias the result.
    """
    return 2 * faults > total or (faults > 10 and 100 * faults > total)
