"""The few operations on raw memory that compiled steps use. `lowering` supplies their bodies.

numba counts references to arrays with atomic instructions, which would cost more than a whole
event. So steps pass records and pointers, and memory comes from Python's raw allocator.
"""

import os
from typing import Any

import numpy as np

Pointer = Any
Record = Any

CHECKED = os.environ.get("STREAM_CONFORMAL_CHECKED") == "1"
"""Whether to compile with every access checked, so that one out of bounds is an `IndexError`."""


def pointer_at(address: int, kind: type, size: int) -> Pointer:
    """View the `size` bytes at an address as numbers of the numpy type `kind`."""
    raise TypeError("only compiled code can call this")


def record_at(address: int, layout: np.dtype) -> Record:
    """View an address as a record whose fields are attributes."""
    raise TypeError("only compiled code can call this")


def shifted(pointer: Pointer, items: int) -> Pointer:
    """Return the pointer `items` further on."""
    raise TypeError("only compiled code can call this")


def move(target: Pointer, source: Pointer, items: int) -> None:
    """Copy `items` numbers between ranges that may overlap."""
    raise TypeError("only compiled code can call this")


def word_at(text: Pointer, offset: int) -> int:
    """Read eight bytes as one integer, wherever they start."""
    raise TypeError("only compiled code can call this")


def prefetch(address: int) -> None:
    """Start bringing an address into the processor's cache."""
    raise TypeError("only compiled code can call this")


def address_of_bytes(data: int) -> int:
    """Call `PyBytes_AsString` on the object at an address."""
    raise TypeError("only compiled code can call this")


def reallocate(address: int, size: int) -> int:
    """Call `PyMem_RawRealloc`, which returns 0 when memory has run out."""
    raise TypeError("only compiled code can call this")


def ask_for_huge_pages(start: int, size: int) -> None:
    """Call `madvise` on Linux, as numpy does for its large arrays. Elsewhere, do nothing."""
    raise TypeError("only compiled code can call this")


def deallocate(address: int) -> None:
    """Call `PyMem_RawFree`."""
    raise TypeError("only compiled code can call this")
