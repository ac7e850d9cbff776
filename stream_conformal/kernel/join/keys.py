"""An id as 64 bits, its *key*, and an event's content as a shorter *digest*.

By default an engine knows up to 3 million ids at once. A new id then has one chance in 3 trillion
of sharing a key with one of them.
"""

import numpy as np

from ...jit import entry, inlined
from ...jit.pointers import Pointer, address_of_bytes, pointer_at, word_at
from ..chance import bits_of, derive

NO_ID = 0
SPELT = 1
"""The one bit by which the key of "17" differs from that of 17."""

NUMBER, PRIVATE, TEXT, UNNAMED = range(4)
"""The sorts of id. Equal numbers of different sorts get different keys.

A private id is a number that an adapter made up. An unnamed one is the serial number of a row that
has no id.
"""

DIGEST_BITS = 27
_MOST_DIGITS = 18
_MINUS, _ZERO = ord("-"), ord("0")


@inlined
def of_number(number: int, sort: int) -> int:
    key = derive(derive(number, 0), sort) & ~SPELT
    return key if key != NO_ID else 2


@inlined
def _byte(text: Pointer, place: int) -> int:
    return int(np.int64(text[place]))


@inlined
def _of_text(text: Pointer, start: int, end: int) -> int:
    negative = end > start and text[start] == _MINUS
    first = start + negative
    if 0 < end - first <= _MOST_DIGITS and (text[first] != _ZERO or end - start == 1):
        number, place = 0, first
        while place < end and 0 <= _byte(text, place) - _ZERO <= 9:
            number = 10 * number + _byte(text, place) - _ZERO
            place += 1
        if place == end:
            return of_number(-number if negative else number, NUMBER) | SPELT
    mixed, last = derive(end - start, 0), 0
    for place in range(start, end - 8, 8):
        mixed = derive(mixed ^ word_at(text, place), 0)
    if end - start >= 8:
        last = word_at(text, end - 8)
    else:
        for place in range(start, end):
            last = (last << 8) | _byte(text, place)
    return of_number(mixed ^ last, TEXT)


@entry("i8(i8)")
def of_integer(number: int) -> int:
    return of_number(number, NUMBER)


@entry("i8(i8, i8)")
def of_bytes(data: int, length: int) -> int:
    """Return the key of the `bytes` object whose `id` is `data`. The caller keeps it alive."""
    return _of_text(pointer_at(address_of_bytes(data), np.uint8, length), 0, length)


@entry("void(given(u1), given(i8), i8[::1])")
def of_texts(data: np.ndarray, ends: np.ndarray, keys: np.ndarray) -> None:
    """Write the key of each of a column's texts, which lie end to end in `data`."""
    text = pointer_at(data.ctypes.data, np.uint8, len(data))
    for row in range(len(keys)):
        keys[row] = _of_text(text, ends[row], ends[row + 1])


@entry("void(given(i8), i8[::1])")
def of_numbers(numbers: np.ndarray, keys: np.ndarray) -> None:
    for row in range(len(keys)):
        keys[row] = of_number(numbers[row], NUMBER)


@inlined
def fold(mixed: int, value: float) -> int:
    """Mix a number into a running hash. Equal numbers mix alike, and so do all NaNs."""
    return derive(mixed ^ (bits_of(value + 0.0) if value == value else -1), 0)


@inlined
def digest(mixed: int, first: float, second: float) -> int:
    return fold(fold(mixed, first), second) & (2**DIGEST_BITS - 1)


@entry("i8(i8, f8, f8, f8)")
@inlined
def of_prediction(salt: int, time: float, first: float, second: float) -> int:
    """Return the digest of a prediction, given the salt of its group."""
    return digest(fold(salt, time), first, second)
