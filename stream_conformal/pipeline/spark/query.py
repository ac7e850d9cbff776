"""The plan that the driver builds."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pyarrow as pa

from ...support import checks
from .bucket import ERROR, LATE, TIE_BREAK, Bucket, alias, aliased, travels_as_text

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

MAX_BUCKETS = 100_000

_BUCKET = "_conformal_bucket"


def calibrate(
    events: DataFrame,
    *,
    sequence: str,
    group: str | list[str] | None = None,
    context: str | list[str] | None = None,
    buckets: int = 16,
    columns: dict[str, str | None] | None = None,
    **options: Any,
) -> DataFrame:
    """Return a streaming DataFrame's rows with their answers, as `Engine.process` gives them.

    `sequence` names an integer or timestamp column that orders the rows. Groups are hashed into
    `buckets`, each with one engine made from `options`. `context` names columns, and `columns`
    renames what is read, as in `{"y_pred": "forecast"}`. A row that brings only a label must carry
    its group too.

    A row that comes in a later micro-batch than its successors is taken as it comes, and marked
    in `conformal_late`. A bad row gets null answers, and a reason in `conformal_error`.
    """
    from pyspark.sql.types import StructType

    if not events.isStreaming:
        raise ValueError("events must be a streaming DataFrame; for a table, use Engine.process")
    session = events.sparkSession
    schema = session.createDataFrame([], events.schema).limit(0).toArrow().schema
    _check_columns(schema, sequence)
    buckets = checks.whole(buckets, "buckets", most=MAX_BUCKETS)
    bucket = Bucket(
        schema, sequence, group, buckets, {"context": context, **(columns or {})}, options
    )
    # A run on no rows finds a bad option or a missing column now, and not on an executor.
    answered = bucket.answer(bucket.engine(), schema.empty_table()).schema
    flat = ", ".join(_quoted(field.name) for field in schema if not pa.types.is_nested(field.type))
    hashed = ", ".join(map(_quoted, bucket.group_columns))
    home = f"pmod(xxhash64({hashed}), {buckets})" if hashed else "0"
    packed = [_pack(field, alias(index)) for index, field in enumerate(schema)]
    added = aliased(answered.empty_table()).select(range(len(schema), len(answered)))
    output = events.selectExpr(*packed).schema.toNullable()
    return (
        events.selectExpr(*packed, f"xxhash64({flat}) AS {TIE_BREAK}", f"{home} AS {_BUCKET}")
        .groupBy(_BUCKET)
        .applyInPandasWithState(
            bucket.__call__,
            outputStructType=StructType([*output, *session.createDataFrame(added).schema]),
            stateStructType="engine binary",
            outputMode="append",
            timeoutConf="NoTimeout",
        )
        .selectExpr(*(_unpack(field, alias(index)) for index, field in enumerate(answered)))
    )


def _check_columns(schema: pa.Schema, sequence: str) -> None:
    if sequence not in schema.names:
        found = ", ".join(map(repr, schema.names))
        raise ValueError(f"there is no column {sequence!r} for sequence; the events have {found}")
    kind = schema.field(sequence).type
    if not (pa.types.is_integer(kind) or pa.types.is_timestamp(kind)):
        raise ValueError(f"the sequence {sequence!r} must hold integers or timestamps, not {kind}")
    for name in {LATE, ERROR}.intersection(schema.names):
        raise ValueError(f"the events have a column {name!r} already; rename or drop it")


def _quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def _pack(field: pa.Field, name: str) -> str:
    value = _quoted(field.name)
    if travels_as_text(field.type):
        value = f"unix_micros({value})" if pa.types.is_timestamp(field.type) else value
        value = f"string({value})"
    return f"{value} AS {name}"


def _unpack(field: pa.Field, name: str) -> str:
    value = name
    if travels_as_text(field.type):
        value = f"bigint({value})"
        value = f"timestamp_micros({value})" if pa.types.is_timestamp(field.type) else value
    return f"{value} AS {_quoted(field.name)}"
