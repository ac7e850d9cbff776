"""The machine code behind `pointers`."""

import mmap
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing import templates
from numba.extending import lower_builtin, models, register_model, type_callable

from . import pointers
from .pointers import CHECKED

_BYTES, _WORD = ir.IntType(8).as_pointer(), ir.IntType(64)


class _Pointer(types.Type):
    """An address. In the checked mode it is followed by the two ends of its range."""

    def __init__(self, item: Any) -> None:
        self.item, self.item_bytes = item, item.bitwidth // 8
        super().__init__(f"Pointer({item})")


@register_model(_Pointer)
class _PointerModel(models.StructModel):
    def __init__(self, manager: Any, kind: _Pointer) -> None:
        ends = [("start", types.int64), ("end", types.int64)] * CHECKED
        super().__init__(manager, kind, [("items", types.CPointer(kind.item)), *ends])


@templates.infer_global(operator.getitem)
@templates.infer_global(operator.setitem)
class _Indexing(templates.AbstractTemplate):
    def generic(self, arguments: Any, _: Any) -> Any:
        pointer, index, *value = arguments
        if isinstance(pointer, _Pointer) and isinstance(index, types.Integer):
            if value:
                return types.none(pointer, types.int64, pointer.item)
            return pointer.item(pointer, types.int64)
        return None


def _reach(context: Any, builder: Any, pointer: Any, index: Any, size: Any) -> Any:
    """Return the address of an item, from which `size` bytes are about to be used."""
    item = builder.gep(builder.extract_value(pointer, 0), [index])
    if CHECKED:
        first = builder.ptrtoint(item, _WORD)
        start, end = (builder.extract_value(pointer, field) for field in (1, 2))
        outside = builder.or_(
            builder.icmp_signed("<", first, start),
            builder.icmp_signed(">", builder.add(first, size), end),
        )
        wrong = builder.or_(outside, builder.icmp_signed("<", size, _WORD(0)))
        with cgutils.if_unlikely(builder, wrong):
            context.call_conv.return_user_exc(builder, IndexError, ("outside its buffer",))
    return item


@lower_builtin(operator.getitem, _Pointer, types.Integer)
@lower_builtin(operator.setitem, _Pointer, types.Integer, types.Any)
def _index(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    pointer, index, *value = arguments
    item = _reach(context, builder, pointer, index, _WORD(signature.args[0].item_bytes))
    if not value:
        return builder.load(item)
    builder.store(value[0], item)
    return context.get_dummy_value()


def _lowers(function: Callable[..., Any], result: Callable[..., Any]) -> Callable[..., Any]:
    """Register the decorated code generator for `function`; `result` gives its return type."""
    type_callable(function)(lambda context: result)
    return lower_builtin(function, types.VarArg(types.Any))


@_lowers(pointers.pointer_at, lambda address, kind, size: _Pointer(kind.instance_type))
def _pointer_at(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    address, _, size = arguments
    pointer = cgutils.create_struct_proxy(signature.return_type)(context, builder)
    pointer.items = builder.inttoptr(address, pointer.items.type)
    if CHECKED:
        pointer.start, pointer.end = address, builder.add(address, size)
    return pointer._getvalue()


@_lowers(pointers.record_at, lambda address, layout: layout.dtype)
def _record_at(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.inttoptr(arguments[0], context.get_value_type(signature.return_type))


@_lowers(pointers.shifted, lambda pointer, items: pointer)
def _shifted(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    pointer, items = arguments
    return builder.insert_value(pointer, builder.gep(builder.extract_value(pointer, 0), [items]), 0)


@_lowers(pointers.move, lambda target, source, items: types.none)
def _move(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    *ranges, items = arguments
    size = builder.mul(items, _WORD(signature.args[0].item_bytes))
    target, source = (_reach(context, builder, pointer, _WORD(0), size) for pointer in ranges)
    cgutils.raw_memmove(builder, target, source, size, 1)
    return context.get_dummy_value()


@_lowers(pointers.word_at, lambda text, offset: types.int64)
def _word_at(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    first = _reach(context, builder, arguments[0], arguments[1], _WORD(8))
    return builder.load(builder.bitcast(first, _WORD.as_pointer()), align=1)


def _call(builder: Any, name: str, result: Any, arguments: list[Any]) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


@_lowers(pointers.prefetch, lambda address: types.none)
def _prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    for_writing_data = [ir.IntType(32)(choice) for choice in (1, 3, 1)]
    address = builder.inttoptr(arguments[0], _BYTES)
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), [address, *for_writing_data])
    return context.get_dummy_value()


@_lowers(pointers.address_of_bytes, lambda data: types.int64)
def _address_of_bytes(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = builder.inttoptr(arguments[0], _BYTES)
    return builder.ptrtoint(_call(builder, "PyBytes_AsString", _BYTES, [data]), _WORD)


@_lowers(pointers.reallocate, lambda address, size: types.int64)
def _reallocate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    address, size = arguments
    moved = _call(builder, "PyMem_RawRealloc", _BYTES, [builder.inttoptr(address, _BYTES), size])
    return builder.ptrtoint(moved, address.type)


@_lowers(pointers.ask_for_huge_pages, lambda start, size: types.none)
def _ask_for_huge_pages(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    if advice := getattr(mmap, "MADV_HUGEPAGE", 0):
        # Whole pages, or the mapping would be split and could no longer grow in place.
        start = builder.and_(arguments[0], _WORD(-mmap.PAGESIZE))
        size = builder.sub(builder.add(*arguments), start)
        integer = ir.IntType(32)
        _call(builder, "madvise", integer, [builder.inttoptr(start, _BYTES), size, integer(advice)])
    return context.get_dummy_value()


@_lowers(pointers.deallocate, lambda address: types.none)
def _deallocate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    _call(builder, "PyMem_RawFree", ir.VoidType(), [builder.inttoptr(arguments[0], _BYTES)])
    return context.get_dummy_value()
