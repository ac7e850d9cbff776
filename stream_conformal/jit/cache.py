"""Where compiled code is kept. numba's own cache reads only folders that it can also write."""

import contextlib
import pickle
from collections.abc import Callable
from typing import Any

from numba.core import caching

_DAMAGED = EOFError, pickle.UnpicklingError


def _cache_in(locator: Any) -> Any:
    """Return a kind of cache that uses this one of numba's folders, writable or not."""

    class Locator(locator):
        @classmethod
        def from_function(cls, function: Any, path: str) -> Any:
            is_unset = locator is caching.UserProvidedCacheLocator and not caching.config.CACHE_DIR
            return None if is_unset else cls(function, path)

    class Implementation(caching.CompileResultCacheImpl):
        _locator_classes = (Locator,)

    class Cache(caching.FunctionCache):
        _impl_class = Implementation

    return Cache


_KINDS = [
    _cache_in(caching.UserProvidedCacheLocator),
    _cache_in(caching.InTreeCacheLocator),
    _cache_in(caching.UserWideCacheLocator),
]


class Caches(caching.NullCache):
    """`NUMBA_CACHE_DIR`, the package's folder and the user's. It writes the first that it can."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._caches = []
        for kind in _KINDS:
            with contextlib.suppress(RuntimeError, OSError):  # not set, or not a folder
                self._caches.append(kind(function))
        if caching.config.CACHE_DIR:  # so that compiling ahead of time fills that folder
            del self._caches[1:2]
        self.folder: str | None = None
        """Where the code is, once it has been loaded or saved."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        for cache in self._caches:
            with contextlib.suppress(OSError, *_DAMAGED):
                if (found := cache.load_overload(signature, context)) is not None:
                    self.folder = cache.cache_path
                    return found
        return None

    def save_overload(self, signature: Any, code: Any) -> None:
        for cache in self._caches:
            with contextlib.suppress(OSError):
                try:
                    cache.save_overload(signature, code)
                except _DAMAGED:
                    cache.flush()
                    cache.save_overload(signature, code)
                self.folder = cache.cache_path
                return
