"""What is waiting in the join, and the closed ids that it remembers, as columns.

Entries are saved in order of arrival and ids in order of key, so that the bytes do not depend on
which slots and cells they happened to get.
"""

import numpy as np

from ..jit import compiled
from ..kernel import backlog
from ..kernel.join.entries import DOUBTED, FREE, QUEUED
from ..kernel.layout.join import ENTRY
from ..kernel.slices.places import ABSENT, PLACES
from ..kernel.store import Store
from . import records
from .schema import Columns, Fields

FIELDS = [name for name in ENTRY.names or () if name != "next"]

_BESIDE_ENTRIES = {"entry.due": np.float64, "entry.chain": np.int8, "entry.chain_content": np.int32}


def capture(store: Store, memo: Fields) -> Columns:
    entries, memos = store.entries()
    slots = _in_order_of_arrival(entries)
    columns = _queue_and_index(store, len(entries), slots)
    columns |= {f"entry.{name}": entries[name][slots] for name in FIELDS}
    columns["entry.context"] = store.contexts()[slots].ravel()
    sizes = np.broadcast_to(memos.shape[1], len(slots))
    return columns | records.split("entry.memo", sizes, memos[slots].ravel(), memo)


def _in_order_of_arrival(entries: np.ndarray) -> np.ndarray:
    slots = np.flatnonzero(entries["kind"] != FREE)
    # An outcome has the serial number of its prediction, which may still be there.
    order = 2 * entries["serial"][slots] + (entries["kind"][slots] >= QUEUED)
    return slots[np.argsort(order, kind="stable")]


def _queue_and_index(store: Store, size: int, slots: np.ndarray) -> Columns:
    beside = [np.zeros(size, kind) for kind in _BESIDE_ENTRIES.values()]
    beside[0][:] = np.inf
    keys, memories = np.empty((2, store.core["join"]["cells_used"]), np.int64)
    count = 0
    if size or len(keys):
        count = compiled(backlog.describe)(store.address, *beside, keys, memories)
    columns = {name: column[slots] for name, column in zip(_BESIDE_ENTRIES, beside, strict=True)}
    return columns | {"memory.key": keys[:count], "memory.bits": memories[:count]}


def restore(store: Store, memo: Fields, columns: Columns) -> None:
    """Fill a join that is empty, once the lanes are in place."""
    count, keys = len(columns["entry.key"]), columns["memory.key"]
    if not (count or len(keys)):
        return
    kinds, lanes = columns["entry.kind"], columns["entry.lane"]
    if (
        any(len(columns[name]) != count for name in _BESIDE_ENTRIES)
        or len(columns["memory.bits"]) != len(keys)
        or not ((kinds > FREE) & (kinds <= DOUBTED) & (lanes >= 0) & (lanes < store.count)).all()
    ):
        raise ValueError("its outstanding predictions are inconsistent")
    contexts = columns["entry.context"].reshape(count, store.core["context_width"])
    codes = contexts[:, store.columns["has_categories"][store.built_in_columns :] > 0]
    is_stray = (codes >= PLACES) | ((codes < 0) & (codes != ABSENT))
    if is_stray.any() or (columns["entry.label_class"].any() and not store.core["classifies"]):
        raise ValueError("its slices are inconsistent")
    store.write_contexts(contexts)
    entries, memos = store.make_entries(count)
    for name in FIELDS:
        entries[name] = columns[f"entry.{name}"]
    sizes = np.full(count, memos.shape[1])
    memos[...] = records.merge("entry.memo", sizes, columns, memo).reshape(memos.shape)
    beside = (columns[name] for name in _BESIDE_ENTRIES)
    compiled(backlog.restore)(store.address, *beside, keys, columns["memory.bits"])
