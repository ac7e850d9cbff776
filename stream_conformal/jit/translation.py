"""From a Python function to LLVM's input, by the few passes of numba that steps need.

Steps hold only numbers, records and pointers. There are no references to count, no closures to
inline and no array expressions to fuse, and numba's passes for those would take most of the time.
"""

from collections.abc import Callable
from typing import Any

from numba.core import bytecode, cgutils, compiler, cpu, ir, lowering, ssa, typed_passes
from numba.core.interpreter import Interpreter
from numba.core.rewrites import static_binop, static_getitem, static_raise
from numba.core.targetconfig import ConfigStack

from .contexts import TARGET, TYPING
from .pointers import CHECKED

_REWRITES = (
    static_binop.DetectStaticBinops,
    static_getitem.RewriteConstGetitems,
    static_raise.RewriteConstRaises,
)


class _Lower(lowering.Lower):
    """numba's lowering, without the debugging text that it writes and throws away."""

    def lower_block(self, block: Any) -> None:
        for statement in block.body:
            self.loc = statement.loc
            if isinstance(statement, ir.Assign):
                name = statement.target.name
                self.storevar(self.lower_assign(self.typeof(name), statement), name)
            else:
                self.lower_inst(statement)

    def _lower_call_normal(self, function: Any, call: Any, signature: Any) -> Any:
        if signature.recvr:
            return super()._lower_call_normal(function, call, signature)
        values = self.fold_call_args(function, signature, call.args, call.vararg, call.kws)
        return self.context.get_function(function, signature)(self.builder, values, self.loc)

    def setup_function(self, description: Any) -> None:
        super().setup_function(description)
        if self.flags.no_compile and not description.inline:
            self.function.attributes.add("noinline")  # each copy would be optimised again

    def alloca_lltype(self, name: str, lltype: Any, datamodel: Any = None) -> Any:
        return cgutils.alloca_once(self.builder, lltype, name=name)

    def emit_environment_object(self) -> None:
        if not self.flags.no_compile:  # a step uses no Python objects
            super().emit_environment_object()


class _Lowering(typed_passes.NativeLowering):
    lowering_class = _Lower


def translate(
    function: Callable[..., Any], arguments: Any, result: Any, options: dict[str, Any], library: Any
) -> Any:
    """Add `function` to `library`, and return numba's record of it. `options` are numba's flags."""
    flags = compiler.Flags()
    flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.nrt, flags.error_model, flags.boundscheck = False, "numpy", CHECKED
    for name, value in options.items():
        setattr(flags, name, cpu.FastMathOptions(value) if name == "fastmath" else value)
    state = compiler.StateDict(
        typingctx=TYPING,
        targetctx=compiler._make_subtarget(TARGET, flags),
        func_id=bytecode.FunctionIdentity.from_function(function),
        args=arguments,
        return_type=result,
        flags=flags,
        library=library,
        locals={},
        metadata={},
        reload_init=[],
        lifted=(),
        type_annotation=None,
        status=compiler._CompileStatus(can_fallback=False),
    )
    with ConfigStack().enter(flags):
        code = state.func_ir = Interpreter(state.func_id).interpret(
            bytecode.ByteCode(state.func_id)
        )
        for kind in _REWRITES:
            rewrite = kind(state)
            for label, block in code.blocks.items():
                if rewrite.match(code, block, None, None):
                    code.blocks[label] = rewrite.apply()
        ssa.reconstruct_ssa(code)
        typed_passes.NopythonTypeInference().run_pass(state)
        typed_passes.PreLowerStripPhis()._strip_phi_nodes(code)
        _Lowering().run_pass(state)
        typed_passes.NoPythonBackend().run_pass(state)
    state.cr.fndesc.typemap = state.cr.fndesc.calltypes = None  # which hold all of the code
    return state.cr
