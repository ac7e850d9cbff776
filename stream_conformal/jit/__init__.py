"""Plain functions, compiled by numba on first use. Importing this package loads no numba.

`compiler` finds a function in the `cache`, or has it built: `translation` turns each step into
LLVM's input, and a `program` makes machine code of them together.
"""

import functools
from collections.abc import Callable
from typing import Any

from .marks import PROTOTYPES, entry, inlined, locates, part, prototype, step, vectorised
lazy from .compiler import load_address, load_entry, load_part

__all__ = [
    "compiled",
    "entry",
    "inlined",
    "linked",
    "locates",
    "need",
    "part",
    "prototype",
    "step",
    "vectorised",
]


@functools.cache
def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return the machine-code form of a function marked with `entry`."""
    return load_entry(function)


@functools.cache
def linked(function: Callable[..., Any], like: Callable[..., Any]) -> int:
    """Compile `function` on its own, and return the address by which prototype `like` calls it."""
    return load_address(function, *PROTOTYPES[like])


def need(function: Callable[..., Any]) -> None:
    """Load a `part` now, and not when it is first called. Python and compiled code may call it."""
    load_part(function)
