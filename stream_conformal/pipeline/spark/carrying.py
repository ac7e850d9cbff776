"""Carrying a row's columns past the engine untouched.

Spark hands a stateful function its rows through pandas, which would round large integers, turn NaN
into null and refuse several types. So the row travels as one value that pandas cannot spoil: JSON
whose every leaf is text.
"""

import pickle

from pyspark.sql import DataFrame, functions, types

from .bucket import CARRIED

_CAST_TO_TEXT = (
    types.NumericType,
    types.BooleanType,
    types.StringType,
    types.CharType,
    types.VarcharType,
    types.DateType,
    types.TimestampNTZType,
    types.AnsiIntervalType,
    types.NullType,
)


def quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def _literal(text: str) -> str:
    return f"string(x'{text.encode().hex()}')"


def _entry(kind: types.MapType) -> types.StructType:
    return types.StructType().add("key", kind.keyType).add("value", kind.valueType)


def _convert(value: str, kind: types.DataType, packs: bool, depth: int = 0) -> str:
    """Return SQL that packs a value of this type, or that undoes it."""
    if isinstance(kind, types.MapType):
        entries = types.ArrayType(_entry(kind))
        if packs:
            return _convert(f"map_entries({value})", entries, packs, depth)
        return f"map_from_entries({_convert(value, entries, packs, depth)})"
    if isinstance(kind, types.ArrayType):
        item = f"_conformal_item_{depth}"
        return f"transform({value}, {item} -> {_convert(item, kind.elementType, packs, depth + 1)})"
    if isinstance(kind, types.StructType):
        fields = []
        for place, field in enumerate(kind):
            old, new = (field.name, f"c{place}") if packs else (f"c{place}", field.name)
            inner = _convert(f"{value}.{quoted(old)}", field.dataType, packs, depth)
            fields.append(f"{_literal(new)}, {inner}")
        return f"if({value} IS NULL, NULL, named_struct({', '.join(fields)}))"
    if isinstance(kind, types.TimestampType):  # as text, an hour that repeats would be ambiguous
        return f"string(unix_micros({value}))" if packs else f"timestamp_micros(bigint({value}))"
    if isinstance(kind, types.NullType) and not packs:
        return "NULL"
    if isinstance(kind, _CAST_TO_TEXT):
        return f"cast({value} AS {'string' if packs else kind.simpleString()})"
    return value


def _packed(kind: types.DataType, others: list[types.DataType]) -> types.DataType:
    """Return the type once it is packed, and add to `others` the leaves that JSON cannot hold."""
    if isinstance(kind, types.MapType):
        return types.ArrayType(_packed(_entry(kind), others))
    if isinstance(kind, types.ArrayType):
        return types.ArrayType(_packed(kind.elementType, others))
    if isinstance(kind, types.StructType):
        parts = (_packed(field.dataType, others) for field in kind)
        return types.StructType([types.StructField(f"c{n}", part) for n, part in enumerate(parts)])
    if isinstance(kind, (*_CAST_TO_TEXT, types.TimestampType)):
        return types.StringType()
    if not isinstance(kind, types.BinaryType):
        others.append(kind)
    return kind


class Carrier:
    """A variant or a user's own type has no exact text, so a row that has one is pickled."""

    def __init__(self, schema: types.StructType) -> None:
        self._schema, others = schema, list[types.DataType]()
        self._packed, self._pickles = _packed(schema, others), bool(others)

    def pack(self, events: DataFrame, beside: list[str]) -> DataFrame:
        """Return the column `CARRIED`, and those that the expressions `beside` give."""
        fields = (
            f"'c{place}', {_convert(quoted(field.name), field.dataType, True)}"
            for place, field in enumerate(self._schema)
        )
        rows = events.selectExpr(f"named_struct({', '.join(fields)}) AS {CARRIED}", *beside)
        if self._pickles:
            write = functions.udf(pickle.dumps, types.BinaryType(), useArrow=False)
            return rows.withColumn(CARRIED, write(CARRIED))
        return rows.withColumn(CARRIED, functions.to_json(CARRIED).cast("binary"))

    def unpack(self, rows: DataFrame, beside: list[str]) -> DataFrame:
        if self._pickles:
            # Spark cannot feed a stateful function's rows straight to a Python one.
            rows = rows.withColumn(CARRIED, functions.explode(functions.array(CARRIED)))
            row = functions.udf(pickle.loads, self._packed, useArrow=False)(CARRIED)
        else:
            row = functions.from_json(
                functions.col(CARRIED).cast("string"), self._packed.simpleString()
            )
        columns = (
            f"{_convert(f'{CARRIED}.c{place}', field.dataType, False)} AS {quoted(field.name)}"
            for place, field in enumerate(self._schema)
        )
        return rows.withColumn(CARRIED, row).selectExpr(*columns, *beside)
