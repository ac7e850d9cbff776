"""Many ids at once as the join's keys, with `NO_ID` for a missing one."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from ..jit import compiled
from ..kernel.ids import key_of
from ..kernel.join import keys
from ..kernel.join.keys import NO_ID, SPELT
from ..text.names import may_change, name_of


def key_of_name(name: Hashable) -> int:
    return NO_ID if name is None else key_of(name)


def keys_of_numbers(numbers: np.ndarray) -> np.ndarray:
    result = np.empty(len(numbers), np.int64)
    compiled(keys.of_numbers)(numbers, result)
    return result


def keys_of_texts(data: np.ndarray, ends: np.ndarray, from_text: bool) -> np.ndarray:
    """Return the keys of texts that lie end to end as UTF-8, spelt by `name_of` if `from_text`."""
    result = np.empty(len(ends) - 1, np.int64)
    compiled(keys.of_texts)(data, ends, result)
    if from_text:
        result &= ~SPELT
        for row in np.flatnonzero(may_change(data, ends)).tolist():
            text = data[ends[row] : ends[row + 1]].tobytes().decode(errors="surrogatepass")
            result[row] = key_of_name(name_of(text))
    return result


def keys_of_names(ids: Sequence[Any]) -> np.ndarray:
    """Return the keys of ids that came as text."""
    kinds = set(map(type, ids))
    if kinds == {type(None)}:
        return np.full(len(ids), NO_ID)
    if kinds == {int} and -(2**63) <= min(ids) <= max(ids) < 2**63:
        return keys_of_numbers(np.array(ids, np.int64))
    if kinds == {str} and (text := "".join(ids)).isascii():
        ends = np.fromiter(map(len, ["", *ids]), np.int64, len(ids) + 1).cumsum()
        return keys_of_texts(np.frombuffer(text.encode(), np.uint8), ends, from_text=True)
    return np.array([key_of_name(name_of(id)) for id in ids], np.int64)
