"""Ids and groups that have been through a file or a line, where 7, 7.0 and " 7" are one name."""

import re
import unicodedata
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

_WHOLE_NUMBER = re.compile(r"(0|-?[1-9][0-9]{0,17})(\.0)?")


def name_of(value: Any) -> Hashable:
    """Return the one id or group behind every spelling of it, or None for a blank.

    Text is trimmed and composed. `007` stays text, and `NA` may well be North America.

    >>> [name_of(value) for value in ("7", "7.0", " A ", "007", "", ("1", "b "))]
    [7, 7, 'A', '007', None, (1, 'b')]
    """
    if type(value) is str:
        text = unicodedata.normalize("NFC", value.strip())
        return int(whole[1]) if (whole := _WHOLE_NUMBER.fullmatch(text)) else text or None
    if type(value) is float:
        return int(value) if value.is_integer() else value if value == value else None
    return tuple(map(name_of, value)) if type(value) is tuple else value


def lookalike(name: str, others: Iterable[Any]) -> str | None:
    """Return another text that differs from a name only in case, or in spaces at its ends.

    >>> lookalike("region", ["y", "Region "]), lookalike("region", ["region", "regions"])
    ('Region ', None)
    """
    plain = name.strip().casefold()
    texts = (other for other in others if isinstance(other, str) and other != name)
    return next((text for text in texts if text.strip().casefold() == plain), None)


def may_change(data: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Flag the texts, end to end in `data`, that `name_of` may do more to than make an integer."""
    if not len(data):
        return np.ones(len(ends) - 1, bool)
    first, last, before_last = (
        data.take(places, mode="clip") for places in (ends[:-1], ends[1:] - 1, ends[1:] - 2)
    )
    flagged = (ends[1:] == ends[:-1]) | (np.minimum(first, last) <= ord(" "))
    flagged |= (before_last == ord(".")) & (last == ord("0"))
    not_ascii = ends[0] + np.flatnonzero(data[ends[0] : ends[-1]] > 127)
    flagged[np.searchsorted(ends, not_ascii, side="right") - 1] = True
    return flagged
