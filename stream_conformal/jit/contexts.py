"""numba's contexts for typing and lowering, made to remember what they have worked out.

They are copies, so any other code that the process gives to numba is compiled as usual.
"""

import functools
import operator
from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import imputils, registry, typing
from numba.core.typing import templates
from numba.cpython.builtins import do_minmax
from numba.extending import lower_builtin, models, register_model

from . import lowering  # noqa: F401, for what it registers


class _Remembering(types.Function):
    """A function's type that searches its overloads once for each list of arguments."""

    def __init__(self, overloads: Any) -> None:
        super().__init__(overloads)
        self._signatures: dict[Any, Any] = {}

    def get_call_type(self, context: Any, arguments: Any, keywords: Any) -> Any:
        key = *arguments, *dict(keywords).items()
        if key not in self._signatures:
            self._signatures[key] = super().get_call_type(context, arguments, keywords)
        return self._signatures[key]


register_model(_Remembering)(models.OpaqueModel)


def _extreme(beats: Callable[[Any, Any], bool]) -> Any:
    """Return the type of a `min` or `max` of several numbers. numba's own compiles a function."""

    class Typing(templates.AbstractTemplate):
        key = f"extreme by {beats.__name__}"

        def generic(self, given: Any, _: Any) -> Any:
            kinds = [*map(types.unliteral, given)]
            return self.context.unify_types(*kinds)(*kinds) if len(kinds) > 1 else None

    @lower_builtin(Typing.key, types.VarArg(types.Any))
    def choose(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return do_minmax(context, builder, signature.args, values, beats)

    return _Remembering(Typing)


class _Typing(typing.Context):
    def __init__(self) -> None:
        super().__init__()
        self._callables = {min: _extreme(operator.lt), max: _extreme(operator.gt)}

    def resolve_value_type(self, value: Any) -> Any:
        if not callable(value):
            return super().resolve_value_type(value)
        if value not in self._callables:
            kind = super().resolve_value_type(value)
            is_plain = type(kind) is types.Function
            self._callables[value] = _Remembering(kind.templates) if is_plain else kind
        return self._callables[value]


TYPING = _Typing()

_SHARED = registry.cpu_target.target_context
TARGET = _SHARED.subtarget(
    typing_context=TYPING,
    get_getattr=functools.cache(_SHARED.get_getattr),
    # numba refreshes a context at each failed look-up, when only this registry can have grown.
    refresh=functools.partial(_SHARED.install_registry, imputils.builtin_registry),
)


def refresh() -> None:
    """Take in all that has been registered with numba."""
    _SHARED.refresh()
    TYPING.refresh()
