"""What the dashboard, the metrics and their options share. It is quick to import."""

import json
import math
from collections.abc import Hashable
from typing import Any

from .engine import Engine, salts

HOST, PORT = "127.0.0.1", 8642
"""Where the dashboard listens unless it is told otherwise."""

TITLE = "Calibration"

CLIENT_SECONDS = 30.0
"""How long a client may take over its headers, its body or its response."""

LONGEST_NAME = 200


def engine_of(model: Any) -> Engine:
    """Return an engine as it is, or the one inside a river wrapper."""
    engine = getattr(model, "engine", model)
    if not isinstance(engine, Engine):
        raise ValueError(f"expected an Engine or a conformal model, got {type(model).__name__}")
    return engine


def readable(value: object, longest: int = LONGEST_NAME) -> str:
    """Return valid Unicode of bounded length. Both ends are kept, since names differ in either."""
    text = str(value)
    if len(text) > longest:
        text = f"{text[: longest // 2]}…{text[1 - longest // 2 :]}"
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def name_of(group: Hashable) -> str:
    """Return a group's name. Two groups may share one."""
    return "(no group)" if group is None else readable(group) or '""'


def ids_of(groups: list[Hashable]) -> list[str]:
    """Return a short name for each group that is its own, and the same in every process."""
    return [f"{salt >> 16:012x}" for salt in salts(0, groups).view("<u8").tolist()]


def to_json(value: Any, indent: int | None = None) -> str:
    """Return strict JSON, with null for what is not finite and text for other types.

    >>> print(to_json({"group": ("a", b"b"), "width": math.inf}))
    {"group": ["a", "b'b'"], "width": null}
    """
    return json.dumps(_plain(value), indent=indent)


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {_plain(str(key)): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, int):
        return value
    return str(value).encode(errors="backslashreplace").decode()
