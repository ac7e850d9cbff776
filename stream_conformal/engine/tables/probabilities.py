"""Finding a classifier's probabilities in a table, whichever form they have."""

import functools
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...formulas.label_scores import MAX_CLASSES
from ...support import arrays
from ...text.labels import PREFIX, check_one_prediction, label_of, label_of_text, two_classes
from ..cases import class_of
from .log import Log

_SUFFIX_TYPES = {
    frozenset({bool}): pa.bool_(),
    frozenset({int}): pa.int64(),
    frozenset({float}): pa.float64(),
    frozenset({int, float}): pa.float64(),
}
_MOST_CELLS = 2**28  # of a map column, spread out into a column for each class


class Probabilities(NamedTuple):
    classes: pa.Array
    """In the type of `y`."""
    columns: list[np.ndarray]
    gaps: list[np.ndarray | None]
    """For each class, the rows that leave it out, if there are any. They hold NaN."""
    source: pa.Array | None = None
    """The column of numbers or lists that they came from, which can leave no class out."""
    absent: np.ndarray | None = None
    """The rows whose whole struct or map is null."""


def read(log: Log, kind: pa.DataType, seen: Sequence[Hashable]) -> Probabilities:
    """Return a log's probabilities, given the type of its labels and those that have come."""
    if log.brings_only_labels:
        return Probabilities(pa.nulls(0), [], [])
    names = [] if log.is_renamed("y_pred") else [n for n in log.names if n.startswith(PREFIX)]
    suffixes = tuple(name.removeprefix(PREFIX) for name in names)
    # p_value, say, is passed over beside integer labels.
    places, classes = _typed(suffixes, kind) if suffixes != ("value",) else ([], pa.nulls(0))
    if not places:
        if (y_pred := log.column("y_pred")) is None:
            raise ValueError(
                f"the log has no column y_pred, and no {PREFIX}<label> column for labels of type "
                f"{kind}; it has {', '.join(map(repr, log.names))}. Name the right one with y_pred="
            )
        return _of_one_column(log, y_pred, kind)
    found = {names[place]: log.named(names[place], "y_pred", True) for place in places}
    if len(found) == 1:
        [(name, values)], own = found.items(), label_of_text(suffixes[places[0]])
        if (y_pred := log.column("y_pred")) is not None:
            check_one_prediction(name, arrays.first_values(y_pred), "y_pred=")
        pair = two_classes(own, log.state.settings.classes, seen)
        return _binary(values, name, _classes(pair, kind), [*map(label_of, pair)].index(own))
    if "p_value" in found:
        log.state.notices.warn_once(
            "Column p_value is read as the probability of the class 'value'."
        )
    return _by_class(classes, found)


def _of_one_column(log: Log, y_pred: pa.Array, kind: pa.DataType) -> Probabilities:
    name, types, of_count = log.name("y_pred"), pa.types, log.intake.scorer.cases.of_count
    if types.is_struct(y_pred.type):
        fields = [field.name for field in y_pred.type]
        found = {f"{name}.{each}": x for each, x in zip(fields, y_pred.flatten(), strict=True)}
        return _by_class(_classes(fields, kind), found)._replace(absent=arrays.nulls(y_pred))
    if types.is_map(y_pred.type):
        return _of_map(y_pred, name, kind, log.state.settings.classes)
    if not types.is_nested(y_pred.type):
        if y_pred.null_count == len(y_pred) and not types.is_floating(y_pred.type):
            return _of_no_rows(log, y_pred, kind)
        return _binary(y_pred, name, _classes(of_count(2).labels, kind), 1)
    if not hasattr(y_pred.type, "value_field"):
        raise ValueError(f"column {name!r} must hold probabilities, not {y_pred.type}")
    lengths = np.nan_to_num(arrays.numbers(pc.list_value_length(y_pred), name)).astype(np.int64)
    if not lengths.any():
        return _of_no_rows(log, y_pred, kind)
    usual = int(np.bincount(lengths)[1:].argmax()) + 1
    flat = np.append(arrays.numbers(y_pred.flatten(), name), np.full(usual, np.nan))
    starts = np.where(lengths == usual, lengths.cumsum() - lengths, lengths.sum())
    classes = _classes(of_count(max(usual, 2)).labels, kind)
    columns = [flat[starts + place] for place in range(usual)]
    if usual == 1:
        columns.insert(0, np.maximum(1 - columns[0], 0.0))
    return Probabilities(classes, columns, [None] * len(columns), y_pred)


def _of_no_rows(log: Log, y_pred: pa.Array, kind: pa.DataType) -> Probabilities:
    """Read a column with no prediction in it, whose classes are unknown unless they are named."""
    if named := log.state.settings.classes:
        columns = [np.full(len(y_pred), np.nan)] * len(named)
        return Probabilities(_classes(named, kind), columns, [None] * len(named), y_pred)
    return Probabilities(
        pa.nulls(0, pa.int64() if pa.types.is_null(kind) else kind), [], [], y_pred
    )


def _binary(values: pa.Array, name: str, classes: pa.Array, own: int) -> Probabilities:
    chance = arrays.numbers(values, name)
    columns = [np.maximum(1 - chance, 0.0), chance]
    return Probabilities(classes, columns if own else columns[::-1], [None, None], values)


def _by_class(classes: pa.Array, found: dict[str, pa.Array]) -> Probabilities:
    gaps = [arrays.nulls(values) if values.null_count else None for values in found.values()]
    return Probabilities(classes, [arrays.numbers(v, name) for name, v in found.items()], gaps)


def _of_map(
    y_pred: pa.Array, name: str, kind: pa.DataType, named: Sequence[Hashable]
) -> Probabilities:
    if pa.types.is_nested(y_pred.type.key_type):
        raise ValueError(f"the keys in column {name!r} must be labels, not {y_pred.type.key_type}")
    pairs = y_pred.cast(pa.list_(pa.struct([y_pred.type.key_field, y_pred.type.item_field])))
    keys, values = pairs.flatten().flatten()
    codes, labels = arrays.encode(keys, name)
    if named:  # every part of a log then has the same columns
        found = [class_of(label, named) for label in labels[:-1]]
        labels = [*dict.fromkeys([*named, *found]), None]
        places = {label: place for place, label in enumerate(labels)}
        codes = np.array([places[label] for label in found], np.int64)[codes]
    if (len(labels) - 1) * len(y_pred) > _MOST_CELLS:
        raise ValueError(
            f"column {name!r} passes the limit of {_MOST_CELLS:,} for its rows times its classes; "
            "process it in parts"
        )
    lengths = np.nan_to_num(arrays.numbers(pc.list_value_length(pairs), name)).astype(np.int64)
    cells = codes, np.repeat(np.arange(len(y_pred)), lengths)
    columns = np.full((len(labels) - 1, len(y_pred)), np.nan)
    gaps = np.ones(columns.shape, bool)
    columns[cells], gaps[cells] = arrays.numbers(values, name), arrays.nulls(values)
    classes = _classes(labels[:-1], keys.type if pa.types.is_null(kind) else kind)
    return Probabilities(classes, [*columns], [*gaps], absent=arrays.nulls(y_pred))


def _classes(labels: Sequence[Hashable], kind: pa.DataType) -> pa.Array:
    """Return labels in the type of `y`."""
    places, classes = _typed(tuple(map(str, labels)), kind)
    if len(places) < len(labels):
        stray = next(label for place, label in enumerate(labels) if place not in places)
        raise ValueError(f"the class {stray!r} cannot be a label of type {kind}, as those of y are")
    return classes


@functools.lru_cache(maxsize=32)
def _typed(texts: tuple[str, ...], kind: pa.DataType) -> tuple[list[int], pa.Array]:
    """Return the places of the texts that spell a label of this type, and those labels."""
    if len(texts) > MAX_CLASSES:
        raise ValueError(f"the log passes the limit of {MAX_CLASSES:,} classes")
    if pa.types.is_null(kind):  # with no label to go by, the texts tell their own type
        kind = _SUFFIX_TYPES.get(frozenset(map(type, map(label_of, texts))), pa.string())
    elif pa.types.is_string_view(kind):
        kind = pa.string()
    labels = {}
    for place, text in enumerate(texts):
        if pa.types.is_integer(kind) or pa.types.is_floating(kind):
            text = (
                str(int(flag)) if type(flag := label_of(text)) is bool else text.removesuffix(".0")
            )
        try:
            labels[place] = arrays.from_strings([text]).cast(kind)
        except pa.ArrowInvalid, pa.ArrowNotImplementedError:
            continue
    classes = pa.concat_arrays([pa.nulls(0, kind), *labels.values()])
    if len(classes.unique()) < len(classes):
        raise ValueError("two columns of probabilities name the same label")
    return list(labels), classes
