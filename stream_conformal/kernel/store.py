"""The Python owner of an engine's records, and of the memory that their buffers point to."""

import ctypes
import math
import weakref
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..jit import compiled
from . import memory
from .intake.clock import LEAST_REACH
from .join.entries import NONE
from .layout.base import BUFFER
from .layout.core import CORE
from .layout.history import LEDGERS
from .layout.join import ENTRY
from .layout.lane import LANE, LEVEL
from .layout.mail import NOTICE
from .layout.slices import COLUMN, MAX_CONTEXT, SLICE
from .slices.places import ABSENT, first_slice

BLANK = 0
"""A lane that never learns. It answers for groups and classes that have none."""

Path = tuple[str, ...]

_free = ctypes.PYFUNCTYPE(None, ctypes.c_void_p)(("PyMem_RawFree", ctypes.pythonapi))


def leaves(layout: np.dtype, path: Path = ()) -> Iterator[tuple[Path, np.dtype]]:
    """Yield the path and type of each number, array of numbers and buffer in a record."""
    for name in layout.names or ():
        kind = layout[name].base
        if kind.names and kind != BUFFER:
            yield from leaves(kind, (*path, name))
        else:
            yield (*path, name), kind


def field(records: np.ndarray, path: Path) -> np.ndarray:
    """Return a view of one field, which may be nested."""
    for name in path:
        records = records[name]
    return records


def contents(buffer: np.ndarray | np.void) -> np.ndarray:
    """View a buffer's floats. The next call into compiled code may move them."""
    address, size = buffer.item()
    floats: Any = (ctypes.c_double * size).from_address(address)
    return np.frombuffer(floats) if size else np.empty(0)


_BUFFERS = {
    layout: [path for path, kind in leaves(layout) if kind == BUFFER] for layout in (CORE, LANE)
}


def _release(tables: list[np.ndarray]) -> None:
    for records in tables:
        for path in _BUFFERS[records.dtype]:
            buffers = field(records, path)
            addresses = buffers["address"]
            owned = addresses[addresses != 0].tolist()
            buffers[...] = 0
            for address in owned:
                _free(address)


class Store:
    """One core record and a growing table of lanes."""

    def __init__(self, levels: int = 1, further: int = 0) -> None:
        self.cores = np.zeros(1, CORE)
        self.core = self.cores[0]
        self.address = self.cores.ctypes.data
        core = self.core
        core["clock"], core["pace"]["reach"], core["edition"] = -math.inf, LEAST_REACH, 1
        core["doubted"] = core["join"]["free"] = NONE
        core["join"]["era"] = 1
        self.levels, self.further = np.zeros(levels, LEVEL), further
        core["levels"], core["level_count"] = self.levels.ctypes.data, levels
        core["further"] = further
        self.lanes = np.zeros(0, LANE)
        self.columns, self.slices = np.zeros(0, COLUMN), np.zeros(0, SLICE)
        self.lane_floats: Any = None
        """A fast view of the table of lanes, as one run of floats."""
        self.count = 0
        self.vacant: list[int] = []
        self._owned = [self.cores, self.lanes]
        # At exit another thread or handler may still be using the engine.
        weakref.finalize(self, _release, self._owned).atexit = False
        self.add(np.zeros(1, np.int64))

    def view(self, *path: str) -> memoryview:
        """Return a fast view of a field of the core."""
        return field(self.cores, path).reshape(-1).data

    def add(self, salts: np.ndarray) -> np.ndarray:
        """Open a lane for each salt, with its followers, and return their numbers."""
        if not self.further:
            return self.allocate(salts)
        chains = self.allocate(salts.repeat(1 + self.further)).reshape(len(salts), -1)
        self.lanes["follower"][chains[:, :-1]] = chains[:, 1:]
        self.lanes["home"][chains] = chains[:, :1]
        self.lanes["level"][chains] = np.arange(1 + self.further)
        return chains[:, 0]

    def with_followers(self, numbers: Any) -> np.ndarray:
        """Return a row of lanes for each level: these, and then their followers."""
        rows = [np.asarray(numbers, np.int64)]
        for _ in range(self.further):
            rows.append(self.lanes["follower"][rows[-1]])
        return np.array(rows)

    def allocate(self, salts: np.ndarray) -> np.ndarray:
        reused = [self.vacant.pop() for _ in range(min(len(salts), len(self.vacant)))]
        end = self.count + len(salts) - len(reused)
        if end > len(self.lanes):
            lanes = np.zeros(max(end, len(self.lanes) * 5 // 4), LANE)
            lanes.view(np.uint8)[: self.lanes.nbytes] = self.lanes.view(np.uint8)
            address = lanes.ctypes.data
            floats = lanes.view(float).data
            # Python handles signals only at calls and loops, so Ctrl-C cannot split these lines.
            self.core["lanes"], self.lane_floats = address, floats
            self.lanes = self._owned[1] = lanes
        numbers = np.array([*reused, *range(self.count, end)], np.int64)
        self.count = self.core["lane_count"] = end
        self.lanes["number"][numbers] = self.lanes["home"][numbers] = numbers
        self.lanes["salt"][numbers] = salts
        self.lanes["used_at"][numbers] = -math.inf
        self.lanes["harm"]["onset_time"][numbers] = -math.inf
        return numbers

    def remove(self, numbers: list[int]) -> None:
        numbers = self.with_followers(numbers).ravel().tolist()
        closed = self.lanes[numbers]
        self.lanes[numbers] = np.zeros(1, LANE)
        _release([closed])
        self.vacant += numbers

    def entries(self) -> tuple[np.ndarray, np.ndarray]:
        """View the join's entries and their memos, by slot, until the next compiled call."""
        join, memo_size = self.core["join"], int(self.core["memo_size"])
        layout = np.dtype([("entry", ENTRY), ("memo", float, (memo_size,))])
        pool = contents(join["entries"])[: join["slots"] * layout.itemsize // 8].view(layout)
        return pool["entry"], pool["memo"]

    def make_entries(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Give an empty join so many slots, and view them."""
        size = count * (ENTRY.itemsize // 8 + int(self.core["memo_size"]))
        write_buffers(self.cores["join"]["entries"], np.array([size]), np.zeros(size))
        self.core["join"]["slots"] = count
        return self.entries()

    def periods(self, name: str) -> np.ndarray:
        """View the rows of one of the history's ledgers, until the next compiled call."""
        ledger, layout = self.core["history"][name], LEDGERS[name]
        size = (ledger["last"] - ledger["dropped"]) * layout.itemsize // 8
        return contents(ledger["rows"])[:size].view(layout)

    @property
    def built_in_columns(self) -> int:
        return 1 + int(self.core["classifies"])

    def contexts(self) -> np.ndarray:
        """View the context of each slot of the join, until the next compiled call."""
        slots, width = int(self.core["join"]["slots"]), int(self.core["context_width"])
        return contents(self.core["contexts"])[: slots * width].reshape(slots, width)

    def write_contexts(self, contexts: np.ndarray) -> None:
        write_buffers(self.cores["contexts"], np.array([contexts.size]), contexts.ravel())

    def set_context_width(self, width: int) -> None:
        """Make room for so many columns of context beside the built-in ones. O(slots)."""
        if not 0 <= width <= MAX_CONTEXT:
            raise ValueError("its slices are inconsistent")
        count, old = self.built_in_columns + width, self.contexts()[:, :width]
        columns, slices = np.zeros(count, COLUMN), np.zeros(first_slice(count), SLICE)
        for new, kept in (columns, self.columns), (slices, self.slices):
            new[: len(kept)] = kept[: len(new)]
        contexts = np.full((len(old), width), ABSENT)
        contexts[:, : old.shape[1]] = old
        core, addresses = self.core, (columns.ctypes.data, slices.ctypes.data)
        sizes = count, len(slices), width
        # An interrupt between these would leave the contexts at the wrong width.
        unfinished, core["unfinished"] = core["unfinished"], 1
        self.write_contexts(contexts)
        self.columns, self.slices, (core["columns"], core["slices"]) = columns, slices, addresses
        core["column_count"], core["slice_count"], core["context_width"] = sizes
        core["unfinished"] = unfinished

    def notices(self) -> np.ndarray:
        """Return a copy of the waiting notices. Clear `notice_count` once they are safe."""
        size = self.core["notice_count"] * NOTICE.itemsize // 8
        return contents(self.core["notices"])[:size].copy().view(NOTICE)


def _addresses(buffers: np.ndarray) -> np.ndarray:
    return buffers.ctypes.data + buffers.strides[0] * np.arange(len(buffers))


def read_buffers(buffers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the sizes of a column of buffers, and their floats end to end."""
    sizes = buffers["size"].copy()
    values = np.empty(sizes.sum())
    if len(values):
        compiled(memory.gather)(_addresses(buffers), values)
    return sizes, values


def write_buffers(buffers: np.ndarray, sizes: np.ndarray, values: np.ndarray) -> None:
    """Fill a column of empty buffers."""
    if len(sizes) != len(buffers) or sizes.min() < 0 or sizes.sum() != len(values):
        raise ValueError("the sizes of its buffers do not add up")
    if len(values):
        compiled(memory.scatter)(_addresses(buffers), sizes.astype(np.int64), values)
