"""The plan that the driver builds."""

from typing import Any

import pyarrow as pa
lazy from pyspark.sql import DataFrame, types
lazy from pyspark.sql.pandas.types import from_arrow_schema

from ...engine import Settings
from ...support import checks
from ...text.labels import CALIBRATED_PREFIX
from .bucket import (
    CARRIED,
    ERROR,
    LATE,
    TIE_BREAK,
    Bucket,
    alias,
    aliased,
    as_text,
    travels_as_text,
)
lazy from .carrying import Carrier, quoted

MAX_BUCKETS = 100_000

_BUCKET = "_conformal_bucket"
_ROLES = "y_pred", "y", "id", "time", "label_time", "target_time"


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
    if not events.isStreaming:
        raise ValueError("events must be a streaming DataFrame; for a table, use Engine.process")
    names = {"context": context, **(columns or {})}
    named = [sequence, group, *names.values()]
    inputs_of_score = getattr(Settings(score=options.get("score", "absolute")).score, "inputs", ())
    read = {
        *_ROLES,
        *inputs_of_score,
        *(*(n if isinstance(n, list | tuple) else [n]) for n in named),
    }
    used = types.StructType([f for f in events.schema if f.name in read or f.name.startswith("p_")])
    sample = events.sparkSession.createDataFrame([], used).limit(0).toArrow().schema
    kinds = dict(zip(sample.names, sample.types, strict=True))
    schema = pa.schema((name, kinds.get(name, pa.null())) for name in events.columns)
    _check_columns(schema, sequence)
    buckets = checks.whole(buckets, "buckets", most=MAX_BUCKETS)
    bucket = Bucket(schema, sequence, group, buckets, names, options)
    # A run on no rows finds a bad option or a missing column now, and not on an executor.
    nothing = schema.append(pa.field(CARRIED, pa.binary())).empty_table()
    added = bucket.answer(bucket.engine(), nothing)
    added = added.select(range(len(schema), added.num_columns))
    if options.get("probabilities") and not any(CALIBRATED_PREFIX in n for n in added.schema.names):
        raise ValueError("probabilities from an array or a map need classes, to name their columns")

    atoms = (f for f in events.schema if isinstance(f.dataType, types.AtomicType))
    flat = ", ".join(quoted(f.name) for f in atoms if f.dataType != types.VariantType())
    hashed = ", ".join(map(quoted, bucket.group_columns))
    home = f"pmod(xxhash64({hashed}), {buckets})" if hashed else "0"
    inputs = [
        f"{_pack(quoted(field.name), field.type)} AS {alias(index)}"
        for index, field in enumerate(schema)
        if field.type != pa.null()
    ]
    carrier = Carrier(events.schema)
    answers = (
        carrier.pack(events, [*inputs, f"xxhash64({flat}) AS {TIE_BREAK}", f"{home} AS {_BUCKET}"])
        .groupBy(_BUCKET)
        .applyInPandasWithState(
            bucket.__call__,
            outputStructType=from_arrow_schema(aliased(as_text(added)).schema),
            stateStructType="engine binary",
            outputMode="append",
            timeoutConf="NoTimeout",
        )
    )
    ours = [
        f"{_unpack(alias(index), field.type)} AS {quoted(field.name)}"
        for index, field in enumerate(added.schema)
    ]
    return carrier.unpack(answers.withColumnRenamed(alias(0), CARRIED), ours[1:])


def _check_columns(schema: pa.Schema, sequence: str) -> None:
    if sequence not in schema.names:
        found = ", ".join(map(repr, schema.names))
        raise ValueError(f"there is no column {sequence!r} for sequence; the events have {found}")
    kind = schema.field(sequence).type
    if not (pa.types.is_integer(kind) or pa.types.is_timestamp(kind)):
        raise ValueError(f"the sequence {sequence!r} must hold integers or timestamps, not {kind}")
    for name in {LATE, ERROR}.intersection(schema.names):
        raise ValueError(f"the events have a column {name!r} already; rename or drop it")


def _pack(value: str, kind: pa.DataType) -> str:
    if pa.types.is_timestamp(kind):
        since_1970 = f"timestampdiff(MICROSECOND, TIMESTAMP_NTZ'1970-01-01', {value})"
        value = f"unix_micros({value})" if kind.tz else since_1970
    return f"string({value})" if travels_as_text(kind) else value


def _unpack(value: str, kind: pa.DataType) -> str:
    if pa.types.is_timestamp(kind):
        return f"timestamp_micros(bigint({value}))"
    return f"bigint({value})" if travels_as_text(kind) else value
