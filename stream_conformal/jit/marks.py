"""The marks on functions that numba compiles. A marked function stays ordinary Python."""

from collections.abc import Callable
from typing import Any

type Function = Callable[..., Any]

STEPS: dict[Function, dict[str, Any]] = {}
"""The functions that compiled code may call, with their compiler options."""

LOCATORS: dict[Function, Any] = {}
"""The functions that find a record, with its layout."""

PROTOTYPES: dict[Function, tuple[str, dict[str, Any]]] = {}
"""The functions that stand for a call by address, with their signatures and layouts."""

PARTS: dict[Function, tuple[str, dict[str, Any]]] = {}
"""The steps that are compiled apart from their callers, with their signatures and layouts."""

ENTRIES: dict[Function, tuple[str, bool]] = {}
"""The functions that Python calls in compiled form, with their signatures."""


def step[F: Function](function: F) -> F:
    """Let compiled code call `function`."""
    STEPS[function] = {}
    return function


def inlined[F: Function](function: F) -> F:
    """Mark a step that runs on every event, where a call would cost as much as the work."""
    STEPS[function] = {"forceinline": True}
    return function


def vectorised[F: Function](function: F) -> F:
    """Mark a step whose sum the compiler may reorder."""
    STEPS[function] = {"fastmath": {"reassoc"}}
    return function


def locates(layout: Any) -> Callable[[Callable[..., int]], Callable[..., Any]]:
    """Mark a function that returns an address; its callers get the record that lies there.

    An ordinary step must never return a record, because numba would return a copy.
    """

    def mark(function: Callable[..., int]) -> Callable[..., Any]:
        LOCATORS[function] = layout
        return function

    return mark


def prototype[F: Function](signature: str, **layouts: Any) -> Callable[[F], F]:
    """Mark a stand-in that calls the code at its first argument, an address from `linked`.

    `signature` covers the other arguments, and names records by the keywords in `layouts`.
    """

    def mark(function: F) -> F:
        PROTOTYPES[function] = signature, layouts
        return function

    return mark


def part[F: Function](signature: str, **layouts: Any) -> Callable[[F], F]:
    """Mark a large step that is compiled on its own, only if a job reaches it, and then shared.

    The signature is written as for a `prototype`. Loading a part runs Python, and so lets other
    threads and signal handlers in. So an entry calls `need` before it changes anything.
    """

    def mark(function: F) -> F:
        PARTS[function] = signature, layouts
        return function

    return mark


def entry[F: Function](signature: str, nogil: bool = False) -> Callable[[F], F]:
    """Mark a way into compiled code. In `signature`, `given(type, ndim)` is a read-only array.

    Code that touches an engine must keep the GIL, which is what lets other threads read it safely.
    """

    def mark(function: F) -> F:
        ENTRIES[function] = signature, nogil
        return function

    return mark
