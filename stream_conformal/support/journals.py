"""Where the journal of a state is kept: in numbered files beside it."""

import glob
import os
from pathlib import Path


def segment_of(state: Path, number: int) -> Path:
    state = state.resolve()
    return state.with_name(f"{state.name}.journal-{number:06}")


def segments_of(state: str | os.PathLike[str]) -> dict[int, Path]:
    """Return the files that exist, by number and in order."""
    path = Path(state).resolve()
    files = path.parent.glob(f"{glob.escape(path.name)}.journal-*")
    numbered = ((file.name.rpartition("-")[2], file) for file in files)
    return dict(sorted((int(text), file) for text, file in numbered if text.isdecimal()))
