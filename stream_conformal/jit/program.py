"""From translated steps to machine code.

numba optimises each function together with everything below it, so a deep chain of small steps
would be compiled many times over. Here that work is done once, for a whole entry or part.
"""

from typing import Any

from llvmlite import binding
from numba.core import codegen

from .contexts import TARGET


class Translation:
    """A step as LLVM's input. It has what numba's lowering asks of a library, and no more."""

    recorded_timings = None

    def __init__(self) -> None:
        self.create_ir_module = TARGET.create_module
        self.callees: dict[Any, None] = {}
        self._reload_init: set[Any] = set()

    def add_ir_module(self, module: Any) -> None:
        self.text = str(module)

    def add_linking_library(self, library: Any) -> None:
        self.callees[library] = None


class Program(codegen.JITCodeLibrary):
    """A function and every step that it reaches."""

    def __init__(self, name: str) -> None:
        super().__init__(TARGET.codegen(), name)
        self._steps: dict[Translation, None] = {}
        self.enable_object_caching()

    def add_linking_library(self, library: Any) -> None:
        if not isinstance(library, Translation):
            super().add_linking_library(library)
        elif library not in self._steps:
            self._steps[library] = None
            for callee in library.callees:
                self.add_linking_library(callee)

    def add_llvm_module(self, module: Any) -> None:
        self._final_module.link_in(module)

    def finalize(self) -> None:
        self._exported = {each.name for each in self._defined()}
        modules = [binding.parse_assembly(step.text) for step in self._steps]
        # In pairs, since a link takes time in proportion to the module that it adds to.
        while len(modules) > 1:
            first, second, *others = modules
            first.link_in(second)
            modules = [*others, first]
        for module in modules:
            self._final_module.link_in(module)
        super().finalize()

    def _optimize_final_module(self) -> None:
        for function in self._defined():
            if function.name not in self._exported:
                function.linkage = "internal"
        builder = self._codegen._pass_builder()
        builder.getModulePassManager().run(self._final_module, builder)

    def _defined(self) -> list[Any]:
        return [each for each in self._final_module.functions if not each.is_declaration]
