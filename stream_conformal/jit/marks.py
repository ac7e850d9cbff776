"""The marks on functions that numba compiles. A marked function stays ordinary Python."""

from collections.abc import Callable
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])

STEPS: dict[Callable[..., Any], dict[str, Any]] = {}
"""The functions that compiled code may call, with their compiler options."""

LOCATORS: dict[Callable[..., Any], Any] = {}
"""The functions that find a record, with its layout."""

PROTOTYPES: dict[Callable[..., Any], tuple[str, dict[str, Any]]] = {}
"""The functions that stand for a call by address, with their signatures and layouts."""

PARTS: dict[Callable[..., Any], tuple[str, dict[str, Any]]] = {}
"""The steps that are compiled apart from their callers, with their signatures and layouts."""

ENTRIES: dict[Callable[..., Any], tuple[str, bool]] = {}
"""The functions that Python calls in compiled form, with their signatures."""


def step(function: Function) -> Function:
    """Let compiled code call `function`."""
    STEPS[function] = {}
    return function


def inlined(function: Function) -> Function:
    """Mark a step that runs on every event, where a call would cost as much as the work."""
    STEPS[function] = {"forceinline": True}
    return function


def vectorised(function: Function) -> Function:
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


def prototype(signature: str, **layouts: Any) -> Callable[[Function], Function]:
    """Mark a stand-in that calls the code at its first argument, an address from `linked`.

    `signature` covers the other arguments, and names records by the keywords in `layouts`.
    """

    def mark(function: Function) -> Function:
        PROTOTYPES[function] = signature, layouts
        return function

    return mark


def part(signature: str, **layouts: Any) -> Callable[[Function], Function]:
    """Mark a large step that is compiled on its own, only if a job reaches it, and then shared.

    The signature is written as for a `prototype`. Loading a part runs Python, and so lets other
    threads and signal handlers in. So an entry calls `need` before it changes anything.
    """

    def mark(function: Function) -> Function:
        PARTS[function] = signature, layouts
        return function

    return mark


def entry(signature: str, nogil: bool = False) -> Callable[[Function], Function]:
    """Mark a way into compiled code. In `signature`, `given(type, ndim)` is a read-only array.

    Code that touches an engine must keep the GIL, which is what lets other threads read it safely.
    """

    def mark(function: Function) -> Function:
        ENTRIES[function] = signature, nogil
        return function

    return mark
