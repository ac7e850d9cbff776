"""Files that appear whole or not at all."""

import contextlib
import glob
import os
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path

lazy from filelock import FileLock

_SUFFIX = ".partial"
_NO_LOCK = (OSError, NotImplementedError)
"""Raised for a lock that is held, and on a file system that has no locks."""


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path. If the block succeeds, its file is synced and becomes `path`."""
    path = path.resolve()
    temporary = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}{_SUFFIX}")
    lock = _lock_of(temporary)
    try:
        lock.touch(exist_ok=False)
    except OSError as error:
        raise type(error)(error.errno, error.strerror, str(path)) from None
    with contextlib.ExitStack() as stack:
        stack.callback(lock.unlink, missing_ok=True)
        with contextlib.suppress(*_NO_LOCK):  # then nobody else can take it either
            stack.enter_context(_acquire(lock))
        stack.callback(temporary.unlink, missing_ok=True)
        temporary.touch(exist_ok=False)
        if path.exists():
            shutil.copymode(path, temporary)
        yield temporary
        _sync(temporary, os.O_RDWR)
        temporary.replace(path)
    sync_folder_of(path)


def sync_folder_of(path: Path) -> None:
    """Make the creation, renaming or removal of files beside `path` survive a power cut."""
    if os.name == "posix":  # elsewhere a folder cannot be opened
        _sync(path.resolve().parent, os.O_RDONLY)


def remove_leftovers(path: Path) -> None:
    """Delete what killed writers of `path` left, and nothing that a live one is writing."""
    path = path.resolve()
    for leftover in path.parent.glob(f".{glob.escape(path.name)}.{'[0-9a-f]' * 8}{_SUFFIX}"):
        lock = _lock_of(leftover)
        with contextlib.suppress(*_NO_LOCK):
            with _acquire(lock):
                # The writer may have been replacing the temporary file in its turn.
                for inner in path.parent.glob(f".{glob.escape(leftover.name)}.*"):
                    inner.unlink(missing_ok=True)
                leftover.unlink(missing_ok=True)
            lock.unlink(missing_ok=True)


def _lock_of(temporary: Path) -> Path:
    """The lock that a writer holds for as long as its temporary file exists."""
    return temporary.with_suffix(".lock")


def _acquire(lock: Path) -> contextlib.AbstractContextManager[object]:
    return FileLock(lock, blocking=False).acquire()


def _sync(path: Path, flags: int) -> None:
    descriptor = os.open(path, flags)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
