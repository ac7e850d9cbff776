"""How compiled code calls a step.

numba optimises each function together with everything below it, and makes machine code of the lot,
so a deep chain of small steps would be compiled many times over. Here a step is only translated,
and the work is done once for each entry.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import binding
from numba import types
from numba.core import codegen, compiler, cpu, registry
from numba.core.typing import templates
from numba.extending import lower_builtin

from .lowering import emit_call
from .pointers import CHECKED


class _Translation(codegen.JITCodeLibrary):
    """A step as LLVM's input, which is linked and optimised only inside an entry."""

    def add_llvm_module(self, module: Any) -> None:
        self._final_module.link_in(module)

    def finalize(self) -> None:
        self._finalized = True

    def _get_module_for_linking(self) -> Any:
        steps = [self]
        others: dict[Any, None] = {}
        for step in steps:
            for library in step._linking_libraries:
                if not isinstance(library, _Translation):
                    others[library] = None
                elif library not in steps:
                    steps.append(library)
        whole = self._final_module.clone()
        for step in steps[1:]:
            whole.link_in(step._final_module, preserve=True)
        for library in others:
            whole.link_in(library._get_module_for_linking(), preserve=True)
        for function in whole.functions:
            if not function.is_declaration and function.linkage == binding.Linkage.external:
                function.linkage = "linkonce_odr"
        return whole


def _translate(function: Callable[..., Any], arguments: Any, options: dict[str, Any]) -> Any:
    flags = compiler.Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.nrt, flags.error_model, flags.boundscheck = False, "numpy", CHECKED
    flags.forceinline = options.get("forceinline", False)
    flags.fastmath = cpu.FastMathOptions(options.get("fastmath", False))
    typing, target = registry.cpu_target.typing_context, registry.cpu_target.target_context
    library = _Translation(target.codegen(), function.__qualname__)
    return compiler.compile_extra(typing, target, function, arguments, None, flags, {}, library)


def register(function: Callable[..., Any], options: dict[str, Any], record: Any = None) -> None:
    """Let compiled code call `function`. With `record`, it returns the address of one."""
    translations: dict[Any, Any] = {}

    class Typing(templates.AbstractTemplate):
        key = staticmethod(function)

        def generic(self, given: Any, _: Any) -> Any:
            arguments = tuple(map(_widened, given))
            if arguments not in translations:
                translations[arguments] = _translate(function, arguments, options)
            return (record or translations[arguments].signature.return_type)(*arguments)

    templates.infer_global(function, types.Function(Typing))

    @lower_builtin(function, types.VarArg(types.Any))
    def call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        callee = translations[signature.args]
        context.active_code_library.add_linking_library(callee.library)
        code = context.declare_function(builder.module, callee.fndesc)
        result = emit_call(context, builder, code, callee.signature, values)
        return builder.inttoptr(result, context.get_value_type(record)) if record else result


def _widened(kind: Any) -> Any:
    """Make every signed integer 64 bits, so that a step is translated once."""
    kind = types.unliteral(kind)
    return types.int64 if isinstance(kind, types.Integer) and kind.signed else kind
