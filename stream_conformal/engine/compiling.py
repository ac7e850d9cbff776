"""Compiling everything ahead of time, so that no later process waits for it."""

import importlib
import pkgutil
from collections.abc import Callable
from functools import partial

from .. import kernel
from ..jit import compiled, need
from ..jit.marks import ENTRIES, PARTS
from ..kernel import methods
from .methods import METHODS


def compile_jobs() -> list[Callable[[], object]]:
    """Return calls that together compile and cache all the numeric code."""
    for module in pkgutil.walk_packages(kernel.__path__, f"{kernel.__name__}."):
        importlib.import_module(module.name)
    return [
        *(partial(compiled, function) for function in ENTRIES),
        *(partial(need, part) for part in PARTS),
        *(partial(methods.link, method.steps) for method in METHODS.values()),
    ]
