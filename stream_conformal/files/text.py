"""What CSV and JSON files share: encodings, compression, and limits."""

import codecs
import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import pyarrow as pa

from ..support.faults import is_systematic
from .formats import compression_of
from .problems import FileError, Problems

MAX_LINE = 1_000_000
MAX_COLUMNS = 11_000
MAX_BROKEN_LINES = 10_000
_CHUNK = 1 << 16


@contextmanager
def opened(path: Path, encoding: str) -> Iterator[TextIO]:
    """A file's text, uncompressed, with one kind of line end and no byte-order mark."""
    is_utf8 = codecs.lookup(encoding).name == "utf-8"
    with (
        pa.input_stream(path.open("rb"), compression=compression_of(path)) as stream,
        io.TextIOWrapper(stream, encoding="utf-8-sig" if is_utf8 else encoding) as text,
    ):
        try:
            yield text
        except UnicodeError:
            raise FileError(
                f"the text is not {encoding}: save it as UTF-8, or pass --encoding "
                "(Excel on Windows writes cp1252 or utf-16)"
            ) from None


def plain_copy(path: Path, scratch: Path, encoding: str) -> tuple[Path, int]:
    """Copy a file's text as UTF-8, and count its lines."""
    copy = scratch / "text"
    n_lines, is_blank = 0, True
    with opened(path, encoding) as text, copy.open("w", encoding="utf-8", newline="") as target:
        while chunk := text.read(_CHUNK) + text.readline(MAX_LINE + 1):
            chunk = (chunk if n_lines else chunk.removeprefix("\N{BOM}")).removesuffix("\n")
            n_lines += chunk.count("\n") + 1
            if len(chunk.rpartition("\n")[2]) > MAX_LINE:
                raise FileError(f"line {n_lines} is longer than {MAX_LINE:,} characters")
            is_blank = is_blank and not chunk.strip()
            print(chunk, file=target)
    if is_blank:
        raise FileError("the file is empty")
    return copy, n_lines


def check_width(n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise FileError(f"there are {n_columns:,} columns, and the limit is {MAX_COLUMNS:,}")


def check_broken_lines(broken: Problems, n_rows: int) -> None:
    if broken.count >= MAX_BROKEN_LINES or is_systematic(broken.count, broken.count + n_rows):
        line, reason = min(broken.examples.items())
        raise FileError(f"line {line} {reason}; broken lines so far: {broken.count:,}")
