"""Compiling ahead of need: everything for a deployment, or a log's parts on another core."""

import importlib
import pkgutil
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from typing import Any

from .. import kernel
from ..jit import compiled, need
from ..jit.marks import ENTRIES, PARTS
from ..kernel import alerts, intake, methods
from .methods import METHODS
from .settings import Settings
lazy from ..jit import helper


def compile_jobs() -> list[Callable[[], object]]:
    """Return calls that together compile and cache all the numeric code."""
    for module in pkgutil.walk_packages(kernel.__path__, f"{kernel.__name__}."):
        importlib.import_module(module.name)
    return [
        *(partial(compiled, function) for function in ENTRIES),
        *(partial(need, part) for part in PARTS),
        *(partial(methods.link, method.steps) for method in METHODS.values()),
    ]


def compiling_beside(settings: Settings, labels_wait: bool) -> AbstractContextManager[None]:
    """On a first use, have the parts that a log will reach compiled while its main loop is."""
    parts: list[Any] = [intake.join, intake.outcomes.learn] * labels_wait
    parts += alerts.RULES * bool(settings.monitor)
    # The log reaches them in that order, so the two processes meet in the middle.
    return helper.compiling(reversed(parts))
