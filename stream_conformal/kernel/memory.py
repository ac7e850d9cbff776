"""Growable buffers, and the way from an address to a record."""

import numpy as np

from ..jit import entry, inlined, locates, step
from ..jit.pointers import (
    Pointer,
    Record,
    deallocate,
    move,
    pointer_at,
    reallocate,
    record_at,
    shifted,
)
from .layout import BUFFER, CORE, LANE

_LANE_BYTES = LANE.itemsize


@locates(CORE)
def core_at(address: int) -> int:
    return address


@locates(LANE)
def lane_at(core: Record, number: int) -> int:
    return core.lanes + number * _LANE_BYTES


@inlined
def floats(buffer: Record) -> Pointer:
    return pointer_at(buffer.address, np.float64)


@step
def resize(buffer: Record, size: int) -> None:
    """Give `buffer` room for exactly `size` floats. It may move, and new room is zero."""
    address = reallocate(buffer.address, 8 * size)
    if address == 0:
        raise MemoryError("stream_conformal could not grow a window")
    buffer.address = address
    values = floats(buffer)
    for index in range(buffer.size, size):
        values[index] = 0.0
    buffer.size = size


@inlined
def reserve(buffer: Record, size: int) -> Pointer:
    """Return the buffer's floats, first growing it by half if it holds fewer than `size`."""
    if buffer.size < size:
        resize(buffer, max(size, buffer.size + buffer.size // 2))
    return floats(buffer)


@step
def release(buffer: Record) -> None:
    deallocate(buffer.address)
    buffer.address = 0
    buffer.size = 0


@entry("void(given(i8), f8[::1])")
def gather(buffers: np.ndarray, values: np.ndarray) -> None:
    """Copy the buffers whose records lie at the given addresses, end to end, into `values`."""
    target = pointer_at(values.ctypes.data, np.float64)
    for index in range(len(buffers)):
        buffer = record_at(buffers[index], BUFFER)
        move(target, floats(buffer), buffer.size)
        target = shifted(target, buffer.size)


@entry("void(given(i8), given(i8), given(f8))")
def scatter(buffers: np.ndarray, sizes: np.ndarray, values: np.ndarray) -> None:
    """Undo `gather`, into buffers that are empty."""
    source = pointer_at(values.ctypes.data, np.float64)
    for index in range(len(buffers)):
        buffer = record_at(buffers[index], BUFFER)
        if sizes[index] > 0:
            buffer.size = sizes[index]  # so that nothing is zeroed only to be overwritten
            resize(buffer, sizes[index])
            move(floats(buffer), source, buffer.size)
            source = shifted(source, buffer.size)
