"""Loads marked functions as machine code, and builds those that the cache does not have."""

import functools
import gc
import logging
from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import config, registry
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys

from . import cache, slots
from .marks import ENTRIES, PARTS
lazy from .calls import build

_loaded: dict[Callable[..., Any], Any] = {}  # which also keeps the code behind each address alive

logger = logging.getLogger("stream_conformal.compile")


def load_entry(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return `function` compiled, for Python to call."""
    with global_compiler_lock:
        code = _load(function, ENTRIES[function][0], {})
        # A call through a dispatcher is slower, but only it checks the layout of an array.
        if not any(isinstance(argument, types.Array) for argument in code.signature.args):
            return code.entry_point
        dispatcher = registry.CPUDispatcher(function)
        dispatcher.add_overload(code)
        dispatcher.disable_compile()
    return dispatcher


def load_address(function: Callable[..., Any], signature: str, layouts: dict[str, Any]) -> int:
    """Return the address of `function` compiled, for compiled code to call."""
    with global_compiler_lock:
        code = _load(function, signature, layouts)
        return int(code.library.get_pointer_to_function(code.fndesc.llvm_func_name))


def load_part(part: Callable[..., Any]) -> None:
    address = load_address(part, *PARTS[part])
    slots.SLOTS[part].address = address


def is_cached(part: Callable[..., Any]) -> bool:
    return part in _loaded or cache.has(_name_of(part, PARTS[part][0]))


def _name_of(function: Callable[..., Any], signature: str) -> str:
    processor = registry.cpu_target.target_context.codegen().magic_tuple()
    return cache.name_of(function, signature, processor)


def _load(function: Callable[..., Any], signature: str, layouts: dict[str, Any]) -> Any:
    if function in _loaded:
        return _loaded[function]
    slots.open_slots()
    target, name = registry.cpu_target.target_context, _name_of(function, signature)
    if saved := cache.read(name):
        rtsys.initialize(target)
        code = CompileResult._rebuild(target, *saved)
    else:
        code = _build(function, signature, layouts)
        if not cache.write(name, code._reduce()):
            _warn_of_no_cache()
    return _loaded.setdefault(function, code)


def _build(function: Callable[..., Any], signature: str, layouts: dict[str, Any]) -> Any:
    _announce()
    was_collecting, was_disabled = gc.isenabled(), config.DISABLE_JIT
    try:
        gc.disable()  # numba makes millions of objects, which the collector would keep visiting
        config.DISABLE_JIT = False  # steps use raw memory, so they cannot run as Python
        return build(function, signature, layouts)
    finally:
        config.DISABLE_JIT = was_disabled
        if was_collecting:
            gc.enable()


@functools.cache
def _warn_of_no_cache() -> None:
    logger.warning(
        "No folder takes the compiled code, so every start will compile it. Set NUMBA_CACHE_DIR, "
        "or run `stream-conformal compile` when you install."
    )


@functools.cache
def _announce() -> None:
    logger.warning(
        "Compiling the numeric code that this job uses. That takes a few seconds, and the result "
        "is cached."
    )
