"""Recognising rows that were seen before, under any name and in any format."""

import hashlib
from collections.abc import Collection

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ..text.readings import as_name, respelt
from .columns import context_name, is_key
from .log import Log
from .writers import printable


def fingerprints(log: Log, lengths: Collection[int]) -> dict[int, str]:
    """A digest of the known columns in the earliest ``n`` rows, for each ``n`` in ``lengths``.

    A log that has grown since it was seen starts with the fingerprint that it had then.
    """
    digest = hashlib.sha256()
    found = {}
    start = 0
    for batch, _ in log.in_time_order():
        hashed = 0
        for length in sorted(n for n in lengths if start < n <= start + len(batch)):
            digest.update(_as_text(batch[hashed : length - start]))
            found[length] = digest.hexdigest()[:32]
            hashed = length - start
        digest.update(_as_text(batch[hashed:]))
        start += len(batch)
    return found


def _as_text(batch: pa.Table) -> pa.Buffer:
    """The same bytes for 7, 7.0 and " 7", and for a time at any resolution."""
    names = sorted(name for name in batch.column_names if not context_name(name))
    texts = []
    for name in names:
        text = printable(_in_microseconds(batch[name])).cast(pa.string())
        # Respelling is slow, and changes nothing in ASCII with no spaces.
        if is_key(name) and pc.any(pc.match_substring_regex(text, "[^!-~]")).as_py():
            text = respelt(text, as_name)
        texts.append(text)
    sink = pa.BufferOutputStream()
    options = pyarrow.csv.WriteOptions(include_header=False)
    pyarrow.csv.write_csv(pa.Table.from_arrays(texts, names=names), sink, options)
    return sink.getvalue()


def _in_microseconds(column: pa.ChunkedArray) -> pa.ChunkedArray:
    is_time = pa.types.is_timestamp(column.type) or pa.types.is_date(column.type)
    return column.cast(pa.timestamp("us"), safe=False) if is_time else column
