"""Zeros for whatever a version has and the one before it lacked."""

from typing import Any

import numpy as np

from .. import schema
from ..schema import Saved

_ROWS = {
    "lane": "lane.seen",
    "entry": "entry.key",
    "column": "column.sampled",
    "slice": "slice.labels",
}
"""A column with an item for each row of a table."""


def filled(saved: Saved, version: int) -> Saved:
    """Return a copy with every column of this version. Those that it has dropped stay as well."""
    columns, known = dict(saved.columns), schema.read(version)
    for name, kind in known["columns"].items():
        table = name.partition(".")[0]
        rows: Any = len(columns[_ROWS[table]]) if table in _ROWS else 1
        columns.setdefault(name, np.zeros(rows * known["widths"].get(name, 1), kind))

    method = saved.values["settings"]["method"]["kind"]
    before = schema.records(version - 1, method)
    for buffer, fields in schema.records(version, method).items():
        growth = sum(fields.values()) - sum(before.get(buffer, {}).values())
        if buffer == "memo":
            buffer, rows = "entry.memo", len(columns["entry.key"])
        else:
            sizes = columns[f"{buffer}.sizes"]
            columns[f"{buffer}.sizes"], rows = sizes + growth * (sizes > 0), np.count_nonzero(sizes)
        for field, size in fields.items():
            columns.setdefault(f"{buffer}.{field}", np.zeros(rows * size))
    return Saved(dict(saved.values), columns)
