"""A second process that fills the cache with parts, while this one compiles what it needs first."""

import contextlib
import os
import pkgutil
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from . import need
from .compiler import is_cached


@contextlib.contextmanager
def compiling(parts: Iterable[Callable[..., Any]]) -> Iterator[None]:
    """Nothing waits for the helper: a part that it has not cached in time is compiled as usual."""
    names = [f"{part.__module__}:{part.__name__}" for part in parts if not is_cached(part)]
    if not names or os.process_cpu_count() == 1:
        yield
        return
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    quiet: Any = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    command = [sys.executable, "-P", "-m", __name__, *names]
    with subprocess.Popen(command, env=environment, **quiet) as helper:
        try:
            yield
        finally:
            helper.kill()


if __name__ == "__main__":
    for name in sys.argv[1:]:
        need(pkgutil.resolve_name(name))
