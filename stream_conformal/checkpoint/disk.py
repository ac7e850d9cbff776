"""Checkpoint files, which are replaced whole or not at all."""

import mmap
import os
from pathlib import Path
from typing import Any

from ..support.atomic import replacing
from .format import refusing, verified_body


def read(path: str | os.PathLike[str]) -> Any:
    """Return a file's bytes, mapped so that only the engine's own copy takes memory."""
    with Path(path).open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if size else b""


def check_replaceable(path: str | os.PathLike[str]) -> None:
    """Refuse a damaged or newer file, which may be all that is left of someone's state."""
    target = Path(path)
    if target.exists() and target.stat().st_size:
        with refusing(f"{target}, and will not overwrite it"):
            verified_body(read(target))


def write(path: str | os.PathLike[str], pieces: list[Any]) -> None:
    with replacing(Path(path)) as temporary, temporary.open("wb") as file:
        file.writelines(pieces)
