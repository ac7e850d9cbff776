"""The bytes of a checkpoint: a header, then an Arrow IPC stream of one row."""

import contextlib
import struct
from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import xxhash

from ..support import arrays
from . import values
from .schema import VERSION, Saved
from .upgrades import to_present

MAGIC = b"SCONFORM"
HEADER = struct.Struct("<8sQQQ")  # magic, version, the body's checksum, the body's length

_TYPES = {
    np.dtype(kind): pa.from_numpy_dtype(kind) for kind in ("i8", "i4", "i1", "u1", "f8", "f4")
}
_DTYPES = {kind: dtype for dtype, kind in _TYPES.items()}


@contextlib.contextmanager
def refusing(name: str) -> Iterator[None]:
    """Turn any fault in reading a checkpoint into one `ValueError` that names it."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"cannot use {name}: {error}") from error
    except (
        LookupError,
        TypeError,
        RecursionError,
        msgspec.DecodeError,
        pa.ArrowException,
    ) as error:
        raise ValueError(f"cannot use {name}: its contents are malformed ({error!r})") from error


class _Pieces:
    """A sink that keeps Arrow's buffers as they are, so that large ones are never copied."""

    closed = False

    def __init__(self) -> None:
        self.pieces: list[Any] = []
        self.write = self.pieces.append


def to_pieces(saved: Saved) -> list[Any]:
    """Return the runs of bytes that make up a checkpoint."""
    columns = {"values": np.frombuffer(values.encode(saved.values), np.uint8), **saved.columns}
    row = {}
    for name, array in columns.items():
        ends = arrays.from_numpy(np.array([0, len(array)]), pa.int64())
        row[name] = pa.LargeListArray.from_arrays(
            ends, arrays.from_numpy(array, _TYPES[array.dtype])
        )
    batch, sink = pa.RecordBatch.from_arrays(list(row.values()), list(row)), _Pieces()
    with pa.ipc.new_stream(pa.PythonFile(sink, mode="w"), batch.schema) as writer:
        writer.write_batch(batch)
    checksum = xxhash.xxh3_64()
    for piece in sink.pieces:
        checksum.update(piece)
    length = sum(map(len, sink.pieces))
    return [HEADER.pack(MAGIC, VERSION, checksum.intdigest(), length), *sink.pieces]


def verified_body(data: Any) -> memoryview:
    """Return what follows the header, or say why it cannot be trusted."""
    data = memoryview(data).cast("B")
    if not MAGIC.startswith(data[: len(MAGIC)]):
        raise ValueError("it is not a stream_conformal checkpoint")
    if len(data) < HEADER.size:
        raise ValueError(f"it is truncated, at {len(data)} bytes")
    _, version, checksum, length = HEADER.unpack_from(data)
    body = data[HEADER.size :]
    if version > VERSION:
        raise ValueError(f"its format version {version} is newer than this release's {VERSION}")
    if len(body) < length:
        raise ValueError(f"it is truncated, with {len(body):,} of {length:,} bytes")
    if version < 1 or len(body) > length or xxhash.xxh3_64_intdigest(body) != checksum:
        raise ValueError("it has been altered: the checksum does not match")
    return body


def from_bytes(data: Any) -> Saved:
    """Return a checkpoint of any version, upgraded to the present one."""
    batch = pa.ipc.open_stream(pa.py_buffer(verified_body(data))).read_next_batch()
    columns = {
        name: arrays.raw(column.values, _DTYPES[column.type.value_type])
        for name, column in zip(batch.schema.names, batch.columns, strict=True)
    }
    saved = Saved(values.decode(columns.pop("values")), columns)
    return to_present(saved, HEADER.unpack_from(data)[1])
