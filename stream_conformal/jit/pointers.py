"""The few operations on raw memory that compiled steps use. `compiler` supplies their bodies.

numba counts references to arrays with atomic instructions, which would cost more than a whole
event. So steps pass records and pointers, and memory comes from Python's raw allocator.
"""

from typing import Any

import numpy as np

Pointer = Any
Record = Any


def pointer_at(address: int, kind: type) -> Pointer:
    """View an address as a pointer to numbers of the numpy type `kind`."""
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


def reallocate(address: int, size: int) -> int:
    """Call `PyMem_RawRealloc`, which returns 0 when memory has run out."""
    raise TypeError("only compiled code can call this")


def deallocate(address: int) -> None:
    """Call `PyMem_RawFree`."""
    raise TypeError("only compiled code can call this")
