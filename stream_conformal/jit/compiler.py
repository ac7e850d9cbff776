"""The one module that imports numba: it lowers the pointer operations, compiles and caches."""

import contextlib
import functools
import hashlib
import logging
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils, event
from numba.extending import lower_builtin, register_jitable, type_callable

from . import pointers
from .marks import LOCATORS, PROTOTYPES, STEPS

_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_BYTES = ir.IntType(8).as_pointer()
_registered: set[Callable[..., Any]] = set()
_linked: list[Any] = []  # keeps the code behind each address alive
_lock = threading.Lock()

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
    records = {name: numba.from_dtype(layout) for name, layout in layouts.items()}
    return eval(signature, {**vars(types), **records, "given": _read_only})


def _compile(function: Callable[..., Any], signature: Any, nogil: bool = False) -> Any:
    """Compile `function`, or load it from numba's cache."""
    with _lock:
        for step in STEPS.keys() - _registered:
            register_jitable(no_cpython_wrapper=True, **_OPTIONS, **STEPS[step])(step)
            _registered.add(step)
        for locator in LOCATORS.keys() - _registered:
            _register_locator(locator, numba.from_dtype(LOCATORS[locator]))
            _registered.add(locator)
        for prototype in PROTOTYPES.keys() - _registered:
            _register_prototype(prototype)
            _registered.add(prototype)
        # numba notices edits to the entry's own file only, so the name carries all the others.
        function.__qualname__ = f"{function.__name__}_{_source_digest()}"
        dispatcher = numba.njit(nogil=nogil, **_OPTIONS)(function)
        with contextlib.suppress(RuntimeError):  # no folder is writable: compile in each process
            dispatcher.enable_caching()
        with event.install_listener("numba:compile", _Announcer()):
            try:
                dispatcher.compile(signature)
            except OSError:  # the cache's disk is full, but the compiled code is in place
                dispatcher.compile(signature)
        dispatcher.disable_compile()
    return dispatcher


def _read_only(item: Any, dimensions: int = 1, order: str = "C") -> Any:
    return types.Array(item, dimensions, order, readonly=True)


@functools.cache
def _source_digest() -> str:
    package = Path(__file__).parent.parent
    sources = [package / "formulas" / name for name in ("rank.py", "scores.py", "label_scores.py")]
    sources += [*package.glob("jit/*.py"), *package.glob("kernel/**/*.py")]
    content = b"".join(path.read_bytes() for path in sorted(sources))
    return hashlib.sha256(content).hexdigest()[:12]


class _Announcer(event.Listener):
    """Says once what the wait is for. A load from the cache raises no event."""

    def on_start(self, _: Any) -> None:
        _announce()

    def on_end(self, _: Any) -> None:
        pass


@functools.cache
def _announce() -> None:
    logger.warning("Compiling stream_conformal's numeric code. This happens once, and is cached.")


def _lowers(function: Callable[..., Any], result: Callable[..., Any]) -> Callable[..., Any]:
    """Register the decorated code generator for `function`; `result` gives its return type."""
    type_callable(function)(lambda context: result)
    return lower_builtin(function, types.VarArg(types.Any))


@_lowers(pointers.pointer_at, lambda address, kind: types.CPointer(kind.instance_type))
@_lowers(pointers.record_at, lambda address, layout: layout.dtype)
def _view(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.inttoptr(arguments[0], context.get_value_type(signature.return_type))


def _register_locator(locator: Callable[..., int], record: Any) -> None:
    @_lowers(locator, functools.wraps(locator)(lambda *_: record))
    def locate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = context.compile_internal(
            builder, locator, types.int64(*signature.args), arguments
        )
        return _view(context, builder, signature, [address])


def _register_prototype(prototype: Callable[..., Any]) -> None:
    callee = _parse(*PROTOTYPES[prototype])

    @_lowers(prototype, functools.wraps(prototype)(lambda *_: callee.return_type))
    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        given = zip(arguments[1:], signature.args[1:], callee.args, strict=True)
        values = [context.cast(builder, *argument) for argument in given]
        kinds = callee.return_type, callee.args
        code = builder.inttoptr(
            arguments[0], context.call_conv.get_function_type(*kinds).as_pointer()
        )
        status, result = context.call_conv.call_function(builder, code, *kinds, values)
        with cgutils.if_unlikely(builder, status.is_error):
            context.call_conv.return_status_propagate(builder, status)
        return result


@_lowers(pointers.shifted, lambda pointer, items: pointer)
def _shifted(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.gep(arguments[0], [arguments[1]])


@_lowers(pointers.move, lambda target, source, items: types.none)
def _move(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    cgutils.raw_memmove(builder, *arguments, signature.args[0].dtype.bitwidth // 8)
    return context.get_dummy_value()


def _call(builder: Any, name: str, result: Any, arguments: list[Any]) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


@_lowers(pointers.reallocate, lambda address, size: types.int64)
def _reallocate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    address, size = arguments
    moved = _call(builder, "PyMem_RawRealloc", _BYTES, [builder.inttoptr(address, _BYTES), size])
    return builder.ptrtoint(moved, address.type)


@_lowers(pointers.deallocate, lambda address: types.none)
def _deallocate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    _call(builder, "PyMem_RawFree", ir.VoidType(), [builder.inttoptr(arguments[0], _BYTES)])
    return context.get_dummy_value()
