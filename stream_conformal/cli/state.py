"""Opening the engine behind ``--state``."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..engine.engine import Engine
from ..support.atomic import remove_leftovers


@contextmanager
def open_engine(state: Path | None, options: Mapping[str, Any]) -> Iterator[Engine]:
    """The engine saved in ``state``, or a new one. No other process can open it meanwhile.

    Options that contradict the saved ones are refused. Saving is left to the caller.
    """
    if state is None:
        yield Engine(**options)
        return
    from filelock import FileLock, Timeout

    if not state.resolve().parent.is_dir():
        raise ValueError(f"there is no folder {state.parent} to keep the state in")
    # The state file itself is replaced at each save, so a lock on it would not last.
    lock = FileLock(f"{state.resolve()}.lock", blocking=False)
    try:
        held = lock.acquire()
    except Timeout:
        raise ValueError(f"{state} is in use by another process") from None
    with held:
        remove_leftovers(state)
        yield Engine.load(state, **options) if state.exists() else Engine(**options)
