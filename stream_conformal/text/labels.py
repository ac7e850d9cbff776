"""Labels that have been through text, as a column's name or a key in JSON."""

import functools
import re
from collections.abc import Hashable
from typing import Any

_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,18})(\.[0-9]{1,17})?")
_BOOLS = {"true": True, "false": False, "True": True, "False": False}


@functools.lru_cache(maxsize=4096)
def label_of_text(text: str) -> Hashable:
    if match := _NUMBER.fullmatch(text):
        return float(text) if match[2] else int(text)
    return _BOOLS.get(text, text)


def label_of(value: Any) -> Any:
    """Return the one label behind every spelling of it.

    >>> [label_of(value) for value in ("1", 1, "true", "007", "cat")]
    [1, 1, True, '007', 'cat']
    """
    return label_of_text(value) if type(value) is str else value
