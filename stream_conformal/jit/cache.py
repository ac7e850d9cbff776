"""Where compiled code is kept.

numba's own cache does not serve: it reads only folders that it can also write, and notices an edit
to a function's own file but not to the steps that it calls.
"""

import contextlib
import functools
import hashlib
import inspect
import os
import pickle
import sys
import uuid
import zlib
from collections.abc import Callable, Iterator
from importlib import resources
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core import config, serialize
from numba.misc.appdirs import AppDirs

from .pointers import CHECKED

_COMPILED_FORMULAS = "rank.py", "scores.py", "label_scores.py", "shortfall.py"

FOLDERS: set[Path | None] = set()
"""Where the code in use is cached, with None for any that could not be."""


def name_of(function: Callable[..., Any], *conditions: object) -> str:
    """Return a file name that changes with anything that the function's machine code depends on."""
    module = sys.modules[function.__module__]
    versions = sys.implementation.cache_tag, numba.__version__, llvmlite.__version__
    facts = repr((_shared_sources(), inspect.getsource(module), versions, CHECKED, conditions))
    digest = hashlib.sha256(facts.encode()).hexdigest()[:16]
    return f"{module.__name__.rpartition('.')[2]}.{function.__name__}.{digest}"


def has(name: str) -> bool:
    return any(os.access(folder / name, os.R_OK) for folder in _folders())


def read(name: str) -> Any:
    """Return what was written under this name, or None if no sound copy can be read."""
    for folder in _folders():
        with contextlib.suppress(OSError, zlib.error):
            content = zlib.decompress((folder / name).read_bytes())  # which checks a checksum
            FOLDERS.add(folder)
            return pickle.loads(content)
    return None


def write(name: str, code: Any) -> bool:
    """Keep `code` in the first folder that takes it, and return whether any did."""
    content = zlib.compress(serialize.dumps(code), 1)
    for folder in _folders():
        partial = folder / f"{uuid.uuid4().hex}.partial"
        try:
            folder.mkdir(parents=True, exist_ok=True)
            partial.write_bytes(content)
            partial.replace(folder / name)
        except OSError:
            with contextlib.suppress(OSError):
                partial.unlink()
        else:
            FOLDERS.add(folder)
            return True
    FOLDERS.add(None)
    return False


def _folders() -> tuple[Path, Path]:
    """Return `NUMBA_CACHE_DIR` or else a folder in the package, and then the user's own."""
    own = Path(AppDirs("numba", appauthor=False).user_cache_dir, "stream_conformal")
    if chosen := config.CACHE_DIR:
        return Path(chosen, "stream_conformal"), own
    return Path(__file__).parent.parent / "__pycache__" / "compiled", own


@functools.cache
def _shared_sources() -> str:
    """Return a digest of the files whose steps any function may call."""
    package = resources.files("stream_conformal")
    sources = [package / "formulas" / name for name in _COMPILED_FORMULAS]
    sources += [*_modules(package / "jit"), *_modules(package / "kernel")]
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()


def _modules(folder: Traversable) -> Iterator[Traversable]:
    for child in sorted(folder.iterdir(), key=lambda child: child.name):
        if child.name.endswith(".py"):
            yield child
        elif child.is_dir() and child.name != "__pycache__":
            yield from _modules(child)
