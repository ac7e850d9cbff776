"""How compiled code calls a step, a prototype or a part."""

import functools
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.callconv import RETCODE_NONE, RETCODE_OK
from numba.core.typing import templates
from numba.extending import lower_builtin

from . import contexts, marks, need, slots
from .program import Program, Translation
from .translation import translate

_BYTES = ir.IntType(8).as_pointer()
_SLOT = ir.LiteralStructType([_BYTES, _BYTES])

_declared: set[Callable[..., Any]] = set()


_type_of = functools.cache(numba.from_dtype)


def _parse(signature: str, layouts: dict[str, Any]) -> Any:
    records = {name: _type_of(layout) for name, layout in layouts.items()}
    return eval(signature, {**vars(types), **records, "given": _read_only})


def _read_only(item: Any, dimensions: int = 1, order: str = "C") -> Any:
    return types.Array(item, dimensions, order, readonly=True)


def build(function: Callable[..., Any], signature: str, layouts: dict[str, Any]) -> Any:
    """Make machine code of `function` and of the steps that it reaches."""
    for marked, declare in (
        (marks.STEPS, _declare_step),
        (marks.LOCATORS, _declare_locator),
        (marks.PROTOTYPES, _declare_prototype),
        (marks.PARTS, _declare_part),
    ):
        for each in marked.keys() - _declared:
            declare(each)
            _declared.add(each)
    contexts.refresh()
    options = {}
    if function in marks.ENTRIES:
        options = {"no_cpython_wrapper": False, "release_gil": marks.ENTRIES[function][1]}
    parsed, program = _parse(signature, layouts), Program(function.__name__)
    return translate(function, parsed.args, parsed.return_type, options, program)


def _declare(
    function: Callable[..., Any], signature_for: Callable[[Any], Any], emit: Callable[..., Any]
) -> None:
    class Typing(templates.AbstractTemplate):
        key = staticmethod(function)

        def generic(self, given: Any, _: Any) -> Any:
            return signature_for(given)

    templates.infer_global(function, types.Function(Typing))
    lower_builtin(function, types.VarArg(types.Any))(emit)


def _declare_locator(function: Callable[..., Any]) -> None:
    _declare_step(function, _type_of(marks.LOCATORS[function]))


def _declare_step(function: Callable[..., Any], record: Any = None) -> None:
    """With `record`, the step returns the address of one."""
    options = {"no_compile": True, **marks.STEPS.get(function, {"forceinline": True})}
    translations: dict[Any, Any] = {}

    def signature_for(given: Any) -> Any:
        arguments = tuple(map(_widened, given))
        if arguments not in translations:
            translations[arguments] = translate(function, arguments, None, options, Translation())
        return (record or translations[arguments].signature.return_type)(*arguments)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        callee = translations[signature.args]
        context.active_code_library.add_linking_library(callee.library)
        code = builder.module.globals.get(callee.fndesc.mangled_name)
        code = code or context.declare_function(builder.module, callee.fndesc)
        result = _call(context, builder, code, callee.signature, values)
        return builder.inttoptr(result, context.get_value_type(record)) if record else result

    _declare(function, signature_for, emit)


def _widened(kind: Any) -> Any:
    """Make every signed integer 64 bits, so that a step is translated once."""
    kind = types.unliteral(kind)
    return types.int64 if isinstance(kind, types.Integer) and kind.signed else kind


def _declare_prototype(function: Callable[..., Any]) -> None:
    def signature_for(_: Any) -> Any:
        callee = _parse(*marks.PROTOTYPES[function])
        return callee.return_type(types.int64, *callee.args)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        callee = signature.return_type(*signature.args[1:])
        code = builder.inttoptr(values[0], _pointer_to(context, callee))
        return _call(context, builder, code, callee, values[1:])

    _declare(function, signature_for, emit)


def _declare_part(function: Callable[..., Any]) -> None:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _fill_slot(context, builder, function)
        code = builder.bitcast(builder.load(address), _pointer_to(context, signature))
        return _call(context, builder, code, signature, values)

    _declare(function, lambda _: _parse(*marks.PARTS[function]), emit)


def _need(context: Any, builder: Any, signature: Any, _: Any) -> Any:
    _fill_slot(context, builder, signature.args[0].typing_key)
    return context.get_dummy_value()


_declare(need, lambda given: types.none(*given), _need)


def _fill_slot(context: Any, builder: Any, part: Callable[..., Any]) -> Any:
    """Have Python fill a part's slot if it is empty. Return where the address lies."""
    symbol = slots.symbol_of(part)
    slot = builder.module.globals.get(symbol) or ir.GlobalVariable(builder.module, _SLOT, symbol)
    address, fill = (cgutils.gep_inbounds(builder, slot, 0, field) for field in (0, 1))
    with cgutils.if_unlikely(builder, cgutils.is_null(builder, builder.load(address))):
        python = context.get_python_api(builder)
        result = python.call_function_objargs(builder.load(fill), ())
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, result)):
            context.call_conv.return_exc(builder)
        python.decref(result)
    return address


def _pointer_to(context: Any, signature: Any) -> Any:
    return context.call_conv.get_function_type(signature.return_type, signature.args).as_pointer()


def _call(context: Any, builder: Any, code: Any, signature: Any, values: Any) -> Any:
    """Call a compiled function, and return from the caller if it raises.

    numba's own call clears two new stack slots, even where it is inlined. This one has the callee
    write any exception straight to where the caller would put it.
    """
    with builder.goto_entry_block():
        result = builder.alloca(code.type.pointee.args[0].pointee)
    arguments = context.get_arg_packer(signature.args).as_arguments(builder, values)
    status = builder.call(code, [result, builder.function.args[1], *arguments])
    is_sound = (builder.icmp_signed("==", status, each) for each in (RETCODE_OK, RETCODE_NONE))
    with cgutils.if_unlikely(builder, builder.not_(builder.or_(*is_sound))):
        builder.ret(status)
    return context.get_returned_value(builder, signature.return_type, builder.load(result))
