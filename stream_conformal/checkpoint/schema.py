"""What a checkpoint of each version holds, by name. The files in `schemas` never change.

A schema has the names of the `values`, the type of each of the `columns` that every engine saves,
the `widths` of those that have other than one item for each row of their table,
and the fields of the `records` that lie in buffers: those of every engine, and each method's.
"""

import functools
import importlib.resources
import json
from typing import Any, NamedTuple

import numpy as np

VERSION = 5

Columns = dict[str, np.ndarray]

Fields = dict[str, int]
"""The floats in each field of a record, in order."""


class Saved(NamedTuple):
    """An engine's whole state, free of addresses."""

    values: dict[str, Any]
    columns: Columns


@functools.cache
def read(version: int) -> dict[str, Any]:
    path = importlib.resources.files(__package__) / "schemas" / f"{version}.json"
    return json.loads(path.read_text())


def records(version: int, method: str) -> dict[str, Fields]:
    """Return the fields of each buffer that an engine with this method saves as a record."""
    known = read(version)["records"]
    return known["any"] | known[method]


def check(saved: Saved, version: int) -> None:
    """Refuse a checkpoint that lacks something that its version has."""
    schema = read(version)
    for name in schema["values"]:
        if name not in saved.values:
            raise ValueError(f"it lacks {name}")
    for name, kind in schema["columns"].items():
        if name not in saved.columns or saved.columns[name].dtype != kind:
            raise ValueError(f"it lacks the column {name} of {kind}")
