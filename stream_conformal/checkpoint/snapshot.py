"""A store's state as named columns of plain numbers, free of addresses."""

from collections.abc import Iterator, Mapping

import numpy as np

from ..kernel.alerts.budget import SLICE_MISSES
from ..kernel.layout.alerts import BLOCK
from ..kernel.layout.base import BUFFER
from ..kernel.layout.core import CORE
from ..kernel.layout.history import MOST_STRETCHES
from ..kernel.layout.lane import LANE
from ..kernel.layout.sets import ADVICE
from ..kernel.layout.slices import SAMPLED
from ..kernel.layout.watch import BETS
from ..kernel.sets import weights
from ..kernel.slices.places import FIRST_CODE, PLACES
from ..kernel.store import Store, field, leaves, read_buffers, write_buffers
from ..kernel.watch.bag import BETS_FLOATS, CAPACITY, LONGEST_EPOCH
from ..kernel.watch.betting import HISTORY
from . import periods, records
from .schema import Columns, Fields

COMMON_RECORDS = {
    "lane.watch.bets": records.fields_of(BETS),
    "lane.advice": records.fields_of(ADVICE),
}

_SAVED_CORE = ("clock", "pace", "counts", "sample", "shared", "alerts", "ledger")
_DERIVED = ("sizing", "tails", "pending")
_CORE_LEAVES = [path for path, _ in leaves(CORE) if path[0] in _SAVED_CORE]
_CORE_LEAVES += [("join", "serial"), ("join", "closed")]
_CORE_LEAVES += [path for path, kind in leaves(CORE) if path[0] == "history" and kind != BUFFER]
_LANE_LEAVES = [path for path, _ in leaves(LANE) if path[0] not in _DERIVED]


def _fields(store: Store) -> Iterator[tuple[str, np.ndarray]]:
    for path in _CORE_LEAVES:
        yield ".".join(("core", *path)), field(store.cores, path)
    for path in _LANE_LEAVES:
        yield ".".join(("lane", *path)), field(store.lanes[: store.count], path)
    for name, table in ("column", store.columns), ("slice", store.slices):
        for path, _ in leaves(table.dtype):
            yield ".".join((name, *path)), field(table, path)


def capture(store: Store, of_method: Mapping[str, Fields]) -> Columns:
    """`of_method` has the fields of the method's records, by the names of their buffers."""
    fields = {**COMMON_RECORDS, **of_method}
    columns = {"vacant": np.array(store.vacant, np.int64)}
    for name, values in _fields(store):
        if values.dtype == BUFFER:
            sizes, floats = read_buffers(values)
            columns[f"{name}.sizes"] = sizes
            columns |= records.split(name, sizes, floats, fields.get(name, {}))
        else:
            columns[name] = values.flatten()
    return columns | periods.capture(store)


def restore(store: Store, of_method: Mapping[str, Fields], columns: Columns) -> None:
    """Fill a store that has been configured and has learnt nothing."""
    fields = {**COMMON_RECORDS, **of_method}
    store.allocate(np.zeros(len(columns["lane.seen"]) - store.count, np.int64))
    store.vacant = columns["vacant"].tolist()
    if count := len(columns["column.sampled"]):
        store.set_context_width(count - store.built_in_columns)
    for name, values in _fields(store):
        if name.startswith(("column.", "slice.")) and not count:  # it was saved with no slices
            continue
        if values.dtype == BUFFER:
            sizes = columns[f"{name}.sizes"]
            write_buffers(values, sizes, records.merge(name, sizes, columns, fields.get(name, {})))
        else:
            values[...] = columns[name].reshape(values.shape)
    check(store)
    periods.restore(store, columns)


def check(store: Store) -> None:
    """Refuse state whose counts and indices do not fit the buffers that they describe."""
    core, lanes = store.core, store.lanes[: store.count]
    ring, watch = lanes["ring"], lanes["watch"]
    room = ring["values"]["size"]
    betting = watch["kept"] > 0
    standing, is_cut = core["alerts"]["standing"], store.columns["sampled"] == SAMPLED
    subjects = np.where(standing["causes"] == SLICE_MISSES, len(store.slices), store.count)
    limits = {
        "lane numbers": (np.maximum(lanes["number"], lanes["home"]), store.count - 1),
        "levels": (lanes["level"], len(store.levels) - 1),
        "followers": (lanes["follower"], (store.count - 1) * (lanes["level"] < store.further)),
        "windows": (ring["count"], np.minimum(room, core["size"])),
        "window heads": (ring["head"], np.maximum(room - 1, 0)),
        "window times": (room * (core["span"] < np.inf), ring["times"]["size"]),
        "bags": (watch["kept"] + watch["fresh"], watch["bag"]["size"]),
        "kept scores": (watch["kept"], CAPACITY),
        "fresh scores": (watch["fresh"], LONGEST_EPOCH - 1),
        "bets": (betting * BETS_FLOATS, watch["bets"]["size"]),
        "cells": (watch["previous"], core["cells"]),
        "calibration maps": (weights.misfits(lanes["advice"]["size"]), 0),
        "alerts": (standing["subjects"], subjects - 1),
        "slices": (store.columns["sampled"], SAMPLED),
        "fresh labels": (core["alerts"]["fresh"]["count"], core["alerts"]["labels"] % BLOCK),
        "codes": (store.columns["code_count"], PLACES - FIRST_CODE),
        "strays": (store.columns["stray_count"], SAMPLED - 1),
        "stray values": (~np.isfinite(store.columns["strays"]), 0),
        "endings": (core["alerts"]["endings"]["group"], store.count - 1),
        "stretches": (core["history"]["run"]["place"], MOST_STRETCHES - 1),
        "waiting sizes": (store.columns["waiting"], SAMPLED),
        "sampled values": (~np.isfinite(store.columns["values"]), 0),
        "ranges": (is_cut * (store.columns["edges"][:, -1] != np.inf), 0),
        "histories": (np.minimum(watch["rounds"], HISTORY), 8 * watch["cells"]["size"]),
    }
    for name, (values, most) in limits.items():
        if not np.all((values >= 0) & (values <= most)):
            raise ValueError(f"its {name} are inconsistent")
