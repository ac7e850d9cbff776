"""Compiles marked functions with numba, and caches the result."""

import functools
import hashlib
import logging
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba import types
from numba.core import event

from . import lowering, steps
from .cache import Caches
from .marks import LOCATORS, PROTOTYPES, STEPS
from .pointers import CHECKED

_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True, "boundscheck": CHECKED}
_COMPILED_FORMULAS = "rank.py", "scores.py", "label_scores.py", "shortfall.py"
_registered: set[Callable[..., Any]] = set()
_linked: list[Any] = []  # keeps the code behind each address alive
_lock = threading.RLock()  # a signal handler may save while its thread is loading code

FOLDERS: set[str | None] = set()
"""Where the code in use is cached, with None for any that could not be."""

logger = logging.getLogger("stream_conformal.compile")


def build(function: Callable[..., Any], signature: str, nogil: bool) -> Callable[..., Any]:
    """Return `function` compiled, for Python to call."""
    parsed = _parse(signature, {})
    dispatcher = _compile(function, parsed, nogil)
    # Skipping the dispatcher saves 80 ns a call, but only it checks the layout of an array.
    takes_arrays = any(isinstance(argument, types.Array) for argument in parsed.args)
    return dispatcher if takes_arrays else dispatcher.get_overload(parsed)


def link(function: Callable[..., Any], prototype: Callable[..., Any]) -> int:
    """Return the address of `function` compiled, for `prototype` to call."""
    signature = _parse(*PROTOTYPES[prototype])
    result = _compile(function, signature).overloads[signature.args]
    _linked.append(result)
    return int(result.library.get_pointer_to_function(result.fndesc.llvm_func_name))


def _parse(signature: str, layouts: dict[str, Any]) -> Any:
    # numba interns types with no lock, and a twin made by another thread would match no call.
    with _lock:
        records = {name: numba.from_dtype(layout) for name, layout in layouts.items()}
        return eval(signature, {**vars(types), **records, "given": _read_only})


def _compile(function: Callable[..., Any], signature: Any, nogil: bool = False) -> Any:
    """Compile `function`, or load it from numba's cache."""
    with _lock:
        for step in STEPS.keys() - _registered:
            steps.register(step, STEPS[step])
            _registered.add(step)
        for locator in LOCATORS.keys() - _registered:
            steps.register(locator, {"forceinline": True}, numba.from_dtype(LOCATORS[locator]))
            _registered.add(locator)
        for prototype in PROTOTYPES.keys() - _registered:
            lowering.register_prototype(prototype, _parse(*PROTOTYPES[prototype]))
            _registered.add(prototype)
        # numba notices edits to the entry's own file only, so the name carries all the others.
        function.__qualname__ = f"{function.__name__}_{_source_digest()}"
        dispatcher = numba.njit(nogil=nogil, **_OPTIONS)(function)
        dispatcher._cache = cache = Caches(function)
        with event.install_listener("numba:compile", _Announcer()):
            dispatcher.compile(signature)
        if cache.folder is None:
            _warn_of_no_cache()
        FOLDERS.add(cache.folder)
        dispatcher.disable_compile()
    return dispatcher


def _read_only(item: Any, dimensions: int = 1, order: str = "C") -> Any:
    return types.Array(item, dimensions, order, readonly=True)


@functools.cache
def _source_digest() -> str:
    package = Path(__file__).parent.parent
    sources = [package / "formulas" / name for name in _COMPILED_FORMULAS]
    sources += [*package.glob("jit/*.py"), *package.glob("kernel/**/*.py")]
    content = b"".join(path.read_bytes() for path in sorted(sources))
    return hashlib.sha256(content).hexdigest()[:12] + "_checked" * CHECKED


class _Announcer(event.Listener):
    """Says once what the wait is for. A load from the cache raises no event."""

    def on_start(self, _: Any) -> None:
        _announce()

    def on_end(self, _: Any) -> None:
        pass


@functools.cache
def _warn_of_no_cache() -> None:
    logger.warning(
        "No folder takes the compiled code, so every start will compile it. Set NUMBA_CACHE_DIR, "
        "or run `stream-conformal compile` when you install."
    )


@functools.cache
def _announce() -> None:
    logger.warning("Compiling stream_conformal's numeric code. This happens once, and is cached.")
