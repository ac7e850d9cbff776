"""Growable buffers, and the way from an address to a record."""

import numpy as np

from ..jit import entry, inlined, locates, step
from ..jit.pointers import (
    CHECKED,
    Pointer,
    Record,
    ask_for_huge_pages,
    deallocate,
    move,
    pointer_at,
    reallocate,
    record_at,
    shifted,
)
from .layout.base import BUFFER
from .layout.core import CORE
from .layout.lane import LANE, LEVEL
from .layout.slices import COLUMN, SLICE

_LANE_BYTES, _COLUMN_BYTES, _SLICE_BYTES = LANE.itemsize, COLUMN.itemsize, SLICE.itemsize
_LEVEL_BYTES = LEVEL.itemsize
_LARGE = 4 * 2**20  # bytes


@locates(CORE)
def core_at(address: int) -> int:
    return address


@inlined
def lane_address(core: Record, number: int) -> int:
    if CHECKED and not 0 <= number < core.lane_count:
        raise IndexError("outside the table of lanes")
    return core.lanes + number * _LANE_BYTES


@locates(LANE)
def lane_at(core: Record, number: int) -> int:
    return lane_address(core, number)


@inlined
def _level_address(core: Record, number: int) -> int:
    if CHECKED and not 0 <= number < core.level_count:
        raise IndexError("outside the table of levels")
    return core.levels + number * _LEVEL_BYTES


@locates(LEVEL)
def level_at(core: Record, number: int) -> int:
    return _level_address(core, number)


@locates(LEVEL)
def level_of(core: Record, lane: Record) -> int:
    return _level_address(core, lane.level)


@locates(COLUMN)
def column_at(core: Record, number: int) -> int:
    if CHECKED and not 0 <= number < core.column_count:
        raise IndexError("outside the table of columns")
    return core.columns + number * _COLUMN_BYTES


@locates(SLICE)
def slice_at(core: Record, index: int) -> int:
    if CHECKED and not 0 <= index < core.slice_count:
        raise IndexError("outside the table of slices")
    return core.slices + index * _SLICE_BYTES


@inlined
def address_in(buffer: Record, start: int, size: int) -> int:
    """Return the address of a record of `size` floats that begins `start` floats into a buffer."""
    if CHECKED and not 0 <= start <= buffer.size - size:
        raise IndexError("outside its buffer")
    return buffer.address + 8 * start


@inlined
def floats(buffer: Record) -> Pointer:
    return pointer_at(buffer.address, np.float64, 8 * buffer.size)


@inlined
def floats_of(array: np.ndarray) -> Pointer:
    return pointer_at(array.ctypes.data, np.float64, 8 * len(array))


@step
def resize(buffer: Record, size: int) -> None:
    """Give `buffer` room for exactly `size` floats. It may move, and new room is zero."""
    address = reallocate(buffer.address, 8 * size)
    if address == 0:
        raise MemoryError("stream_conformal ran out of memory")
    if 8 * size >= _LARGE:
        ask_for_huge_pages(address, 8 * size)
    filled = buffer.size
    buffer.address, buffer.size = address, size
    values = floats(buffer)
    for index in range(filled, size):
        values[index] = 0.0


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
    target = floats_of(values)
    for index in range(len(buffers)):
        buffer = record_at(buffers[index], BUFFER)
        move(target, floats(buffer), buffer.size)
        target = shifted(target, buffer.size)


@entry("void(given(i8), given(i8), given(f8))")
def scatter(buffers: np.ndarray, sizes: np.ndarray, values: np.ndarray) -> None:
    """Undo `gather`."""
    source = floats_of(values)
    for index in range(len(buffers)):
        buffer = record_at(buffers[index], BUFFER)
        if sizes[index] > 0:
            buffer.size = sizes[index]  # so that nothing is zeroed only to be overwritten
            resize(buffer, sizes[index])
            move(floats(buffer), source, buffer.size)
            source = shifted(source, buffer.size)
