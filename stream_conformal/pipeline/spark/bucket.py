"""What an executor does with one bucket's rows of a micro-batch."""

import dataclasses
import functools
from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ...engine import Engine, group_key, process_stream_rows

TIE_BREAK, CARRIED = "_conformal_tie_break", "_conformal_row"
LATE, ERROR = "conformal_late", "conformal_error"

_ROWS_AT_ONCE = 50_000


def travels_as_text(kind: pa.DataType) -> bool:
    """Whether pandas would spoil it: a null makes integers floats, and times lose zone or range."""
    return pa.types.is_int64(kind) or pa.types.is_timestamp(kind)


def alias(index: int) -> str:
    """Name a column by its place, since PySpark cannot pass one with a dot in its own name."""
    return f"c{index}"


def aliased(table: pa.Table) -> pa.Table:
    return table.rename_columns(list(map(alias, range(table.num_columns))))


@dataclasses.dataclass(frozen=True)
class Bucket:
    schema: pa.Schema
    """The events' columns, with the null type for those that the engine does not read."""
    sequence: str
    group: str | list[str] | None
    buckets: int
    columns: dict[str, Any]
    options: dict[str, Any]

    @property
    def group_columns(self) -> list[str]:
        return [self.group] if isinstance(self.group, str) else list(self.group or ())

    def __call__(
        self, key: Any, chunks: Iterable[pd.DataFrame], state: Any
    ) -> Iterator[pd.DataFrame]:
        engine = self.engine(state.get[0] if state.exists else None)
        # Spark hands over a bucket's rows in several chunks, and in no order.
        table = pa.concat_tables(map(self._from_pandas, chunks))
        table = table.sort_by([(self.sequence, "ascending"), (TIE_BREAK, "ascending")])
        answered = self.answer(engine, table.drop_columns(TIE_BREAK))
        state.update((engine.to_bytes(),))
        added = answered.select(range(len(self.schema), answered.num_columns))
        for batch in aliased(as_text(added)).to_batches(_ROWS_AT_ONCE):
            yield batch.to_pandas(integer_object_nulls=True)

    def engine(self, saved: bytes | None = None) -> Engine:
        """Return the saved engine, or a new one. Refuse one saved under another layout."""
        engine = Engine(**self.options)
        if saved is not None:
            engine = Engine.from_bytes(saved, **self.options | engine.settings.options())
        layout = {"group": self.group, "buckets": self.buckets}
        notes = engine.notes.setdefault("spark", {**layout, "reached": {}})
        for name, value in layout.items():
            if notes[name] != value:
                raise ValueError(
                    f"the checkpoint was made with {name}={notes[name]!r}, not {value!r}"
                )
        return engine

    def answer(self, engine: Engine, table: pa.Table) -> pa.Table:
        """Return rows that are in order of sequence, with the answers beside them."""
        placed = table[self.sequence].is_valid()
        unplaced = table.slice(len(table) - table[self.sequence].null_count)
        table = table.filter(placed)
        errors: list[str | None] = [None] * len(table)
        answered = process_stream_rows(
            engine, table, self.group, errors.__setitem__, **self.columns
        )
        late = pa.array(self._late(engine, table, errors), pa.bool_())
        self._report_lost_labels(table, answered, errors)
        answered = answered.append_column(LATE, late)
        answered = answered.append_column(ERROR, pa.array(errors, pa.string()))
        reasons = pa.repeat(f"{self.sequence} is missing", len(unplaced))
        refused = unplaced.append_column(ERROR, reasons)
        answered = pa.concat_tables([answered, refused], promote_options="default")
        return answered.cast(pa.schema(map(_plain, answered.schema)))

    def _report_lost_labels(
        self, table: pa.Table, answered: pa.Table, errors: list[str | None]
    ) -> None:
        """Give a reason to each label that lacks its group and has found no prediction.

        Spark sends a row to a bucket by its group, so the prediction may be in another.
        """
        missing = [table[name].is_null() for name in self.group_columns if table[name].null_count]
        if self.buckets == 1 or not missing:
            return
        # `covered` and `state` come last, and both are null only for such a label or a bad row.
        unused = [column.is_null() for column in answered.columns[-2:]]
        is_lost = functools.reduce(pc.and_, unused, functools.reduce(pc.or_, missing))
        for row in pc.indices_nonzero(is_lost).to_pylist():
            errors[row] = errors[row] or (
                f"this label found no prediction: it needs its {' and '.join(self.group_columns)} "
                "as well as its id, to reach the right bucket"
            )

    def _late(self, engine: Engine, table: pa.Table, errors: list[str | None]) -> list[bool]:
        """Say which rows come before one that their group had in an earlier micro-batch."""
        reached = engine.notes["spark"]["reached"]
        values = [table[name].to_pylist() for name in self.group_columns] or [[None] * len(table)]
        groups = values[0] if len(values) == 1 else map(group_key, zip(*values, strict=True))
        places = list(zip(groups, table[self.sequence].cast(pa.int64()).to_pylist(), strict=True))
        late = [place < reached.get(group, place) for group, place in places]
        rows = zip(places, late, errors, strict=True)
        reached.update(place for place, behind, error in rows if not (behind or error))
        return late

    def _from_pandas(self, frame: pd.DataFrame) -> pa.Table:
        arrays = {TIE_BREAK: pa.array(frame[TIE_BREAK], pa.int64())}
        for index, field in enumerate(self.schema):
            values = frame.get(alias(index))
            if values is None:
                arrays[field.name] = pa.nulls(len(frame))
            elif travels_as_text(field.type):
                text = pa.array(values, pa.string(), from_pandas=True)
                arrays[field.name] = text.cast(pa.int64()).cast(field.type)
            else:
                arrays[field.name] = pa.array(values, field.type, from_pandas=True)
        return pa.table(arrays | {CARRIED: pa.array(frame[CARRIED], pa.large_binary())})


def _plain(field: pa.Field) -> pa.Field:
    kind = field.type
    return pa.field(field.name, kind.value_type if pa.types.is_dictionary(kind) else kind)


def as_text(table: pa.Table) -> pa.Table:
    columns = [
        column.cast(pa.int64()).cast(pa.string()) if travels_as_text(column.type) else column
        for column in table.columns
    ]
    return pa.table(columns, table.column_names)
