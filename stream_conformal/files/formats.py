"""The file formats, and the names that select them."""

from enum import Enum
from pathlib import Path

from .problems import FileError


class Format(Enum):
    PARQUET = (".parquet", ".pq")
    ARROW = (".arrow", ".arrows", ".feather", ".ipc")
    CSV = (".csv", ".tsv", ".txt")
    JSON_LINES = (".jsonl", ".ndjson", ".json")

    @property
    def is_text(self) -> bool:
        return self in (Format.CSV, Format.JSON_LINES)


COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}


def compression_of(path: Path) -> str | None:
    return COMPRESSIONS.get(path.suffix.lower())


def extension_of(path: Path) -> str:
    """The extension in lower case, looking past that of a compression."""
    return (path.with_suffix("") if compression_of(path) else path).suffix.lower()


def format_of(path: Path) -> Format:
    for candidate in Format:
        if extension_of(path) in candidate.value and (
            candidate.is_text or not compression_of(path)
        ):
            return candidate
    raise FileError(
        f"the name {path.name} does not tell its format: end it in .parquet, .arrow, .csv or "
        f".jsonl (the last two may add {', '.join(COMPRESSIONS)})"
    )
