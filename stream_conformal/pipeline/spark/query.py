"""The plan that the driver builds."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pyarrow as pa

from ... import checks
from .bucket import ERROR, LATE, TIE_BREAK, Bucket, travels_as_text

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

MAX_BUCKETS = 100_000

_BUCKET = "_conformal_bucket"


def calibrate(
    events: DataFrame,
    *,
    sequence: str,
    group: str | None = None,
    buckets: int = 16,
    columns: dict[str, str | None] | None = None,
    **options: Any,
) -> DataFrame:
    """Return a streaming DataFrame's rows with their answers, as `Engine.process` gives them.

    `sequence` names an integer or timestamp column that orders the rows. Groups are hashed into
    `buckets`, each with one engine made from `options`. `columns` renames what is read, as in
    `{"y_pred": "forecast"}`. A row that brings only a label must carry its group too.

    A row that comes in a later micro-batch than its successors is taken as it comes, and marked
    in `conformal_late`. A bad row gets null answers, and a reason in `conformal_error`.
    """
    from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema

    if not events.isStreaming:
        raise ValueError("events must be a streaming DataFrame; for a table, use Engine.process")
    schema = to_arrow_schema(events.schema)
    _check_columns(schema, sequence)
    buckets = checks.whole(buckets, "buckets", most=MAX_BUCKETS)
    bucket = Bucket(schema, sequence, group, buckets, columns or {}, options)
    # A run on no rows finds a bad option or a missing column now, and not on an executor.
    answered = bucket.answer(bucket.engine(), schema.empty_table()).schema
    sent = pa.schema(
        field.with_type(pa.string()) if travels_as_text(field.type) else field for field in answered
    )
    flat = ", ".join(_quoted(field.name) for field in schema if not pa.types.is_nested(field.type))
    home = "0" if group is None else f"pmod(xxhash64({_quoted(group)}), {buckets})"
    return (
        events.selectExpr(
            *map(_pack, schema), f"xxhash64({flat}) AS {TIE_BREAK}", f"{home} AS {_BUCKET}"
        )
        .groupBy(_BUCKET)
        .applyInPandasWithState(
            bucket.__call__,
            outputStructType=from_arrow_schema(sent),
            stateStructType="engine binary",
            outputMode="append",
            timeoutConf="NoTimeout",
        )
        .selectExpr(*map(_unpack, answered))
    )


def _check_columns(schema: pa.Schema, sequence: str) -> None:
    if sequence not in schema.names:
        found = ", ".join(map(repr, schema.names))
        raise ValueError(f"there is no column {sequence!r} for sequence; the events have {found}")
    kind = schema.field(sequence).type
    if not (pa.types.is_integer(kind) or pa.types.is_timestamp(kind)):
        raise ValueError(f"the sequence {sequence!r} must hold integers or timestamps, not {kind}")
    for name in {LATE, ERROR, TIE_BREAK, _BUCKET}.intersection(schema.names):
        raise ValueError(f"the events have a column {name!r} already; rename or drop it")


def _quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def _pack(field: pa.Field) -> str:
    name = _quoted(field.name)
    if not travels_as_text(field.type):
        return name
    number = f"unix_micros({name})" if pa.types.is_timestamp(field.type) else name
    return f"string({number}) AS {name}"


def _unpack(field: pa.Field) -> str:
    name = _quoted(field.name)
    if not travels_as_text(field.type):
        return name
    number = f"bigint({name})"
    value = f"timestamp_micros({number})" if pa.types.is_timestamp(field.type) else number
    return f"{value} AS {name}"
