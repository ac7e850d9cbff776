"""Plain functions, compiled by numba on first use. Importing this package loads no numba."""

import functools
from collections.abc import Callable
from typing import Any

from .marks import ENTRIES, entry, inlined, locates, prototype, step, vectorised

__all__ = ["compiled", "entry", "inlined", "linked", "locates", "prototype", "step", "vectorised"]


@functools.cache
def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return the machine-code form of a function marked with `entry`."""
    from .compiler import build

    return build(function, *ENTRIES[function])


@functools.cache
def linked(function: Callable[..., Any], like: Callable[..., Any]) -> int:
    """Compile `function` on its own, and return the address by which prototype `like` calls it."""
    from .compiler import link

    return link(function, like)
