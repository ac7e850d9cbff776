"""The rows of the engine's history, as a column for each field of each ledger."""

import numpy as np

from ..kernel.layout.history import LEDGERS
from ..kernel.store import Store, write_buffers
from .schema import Columns


def capture(store: Store) -> Columns:
    return {
        f"history.{ledger}.{name}": store.periods(ledger)[name].copy()
        for ledger, layout in LEDGERS.items()
        for name in layout.names or ()
    }


def restore(store: Store, columns: Columns) -> None:
    """Fill the ledgers of a store that has the rest of its state."""
    history = store.cores["history"]
    for name, layout in LEDGERS.items():
        rows = np.column_stack([columns[f"history.{name}.{each}"] for each in layout.names or ()])
        dropped, closed, last = (history[name][part][0] for part in ("dropped", "closed", "last"))
        if not 0 <= dropped <= closed <= last == dropped + len(rows):
            raise ValueError("its history is inconsistent")
        write_buffers(history[name]["rows"], np.array([rows.size]), rows.ravel())
    hours, days, lanes = history["hours"][0], history["days"][0], store.lanes
    linked = store.periods("hours")["day_row"][hours["closed"] - hours["dropped"] :]
    if not (
        np.all((linked > days["closed"]) & (linked <= days["last"]))
        and lanes["hour_row"].max() <= hours["last"]
        and lanes["day_row"].max() <= days["last"]
        and np.all(store.slices["period"]["day_row"] <= history["part_days"]["last"])
        and np.all(history["open_parts"]["day_row"] <= history["part_days"]["last"])
    ):
        raise ValueError("its history is inconsistent")
