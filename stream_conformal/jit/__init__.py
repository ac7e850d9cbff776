"""Plain functions, compiled by numba on first use. Importing this package loads no numba."""

import functools
from collections.abc import Callable
from typing import Any

from .marks import ENTRIES, entry, inlined, locates, step, vectorised

__all__ = ["compiled", "entry", "inlined", "locates", "step", "vectorised"]


@functools.cache
def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return the machine-code form of a function marked with `entry`."""
    from .compiler import build

    return build(function, ENTRIES[function])
