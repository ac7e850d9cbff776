"""A classifier's probabilities and labels in JSON, where a key is text even if the label is not."""

import functools
import json
from collections.abc import Hashable, Iterable
from typing import Any

import msgspec

from ..engine import Settings, Whole
from ..results.records import LabelSet
from ..text.labels import PREFIX, check_one_prediction, label_of, label_of_text, two_classes
from .answers import SetAnswer

_LAYOUTS = 256  # the lists of keys to remember, since most streams repeat a few
_FLOAT_ALONE = {float}

_decode = msgspec.json.Decoder(dict[str, Any]).decode


class Fields(msgspec.Struct, gc=False):
    """A line's `p_<label>` fields."""

    texts: tuple[str, ...]
    """Of the labels."""
    values: list[Any]
    y_pred: Any
    """What the line's own `y_pred` held."""


def fields_of(line: bytes, taken: frozenset[str], y_pred: Any) -> Any:
    """Return a line's `Fields`, apart from those `taken` for other parts, or else its `y_pred`."""
    try:
        found = _decode(line)
    except ValueError, msgspec.DecodeError:  # NaN, or what is amiss in a field that is not read
        found = json.loads(line.decode("utf-8-sig", "replace"), parse_int=float)
    names, texts = _class_fields(tuple(found), taken)
    values = [*map(found.__getitem__, names)]
    if values and (values[0] is not None or values.count(None) < len(values)):
        return Fields(texts, values, y_pred)
    return y_pred


@functools.lru_cache(_LAYOUTS)
def _class_fields(keys: tuple[str, ...], taken: frozenset[str]) -> tuple[tuple[str, ...], ...]:
    """Return the names of the fields that hold probabilities, and the text of each one's label."""
    found = {k.removeprefix(PREFIX): k for k in keys if k.startswith(PREFIX) and k not in taken}
    if "value" in found and all(type(label_of(k)) is not str for k in found.keys() - {"value"}):
        del found["value"]  # p_value is no class beside such labels, as in a table
    return tuple(found.values()), tuple(found)


@functools.lru_cache(_LAYOUTS)
def _keys_by_label(texts: tuple[str, ...]) -> dict[Hashable, str]:
    keys = {label_of_text(text): text for text in texts}
    if len(keys) < len(texts):
        raise ValueError("two keys of y_pred spell the same label")
    return keys


def read_all(y_preds: list[Any], settings: Settings, bad: dict[int, str]) -> list[Any]:
    """Return each line's prediction as the engine takes it, or None where it has none."""
    read: list[Any] = []
    for position, y_pred in enumerate(y_preds):
        try:
            if type(y_pred) is Fields:
                read.append(_read_fields(y_pred, settings))
            elif type(y_pred) is dict:
                read.append(_without_nulls(_by_label(tuple(y_pred), y_pred.values())))
            else:
                read.append(label_of(y_pred))
        except ValueError as error:
            bad[position] = str(error)
            read.append(None)
    return read


def _by_label(texts: tuple[str, ...], values: Iterable[Any]) -> dict[Hashable, Any]:
    return dict(zip(_keys_by_label(texts), values))  # noqa: B905, as `strict` is slow


def _without_nulls(read: dict[Hashable, Any]) -> dict[Hashable, Any]:
    return {k: v for k, v in read.items() if v is not None} if None in read.values() else read


def _read_fields(fields: Fields, settings: Settings) -> dict[Hashable, Any]:
    if len(fields.values) > 1 and {*map(type, fields.values)} == _FLOAT_ALONE:
        return _by_label(fields.texts, fields.values)
    # By way of text, an integer too large for a float is infinite.
    values = (float(str(each)) if type(each) is int else label_of(each) for each in fields.values)
    read = _by_label(fields.texts, values)
    if len(read) > 1:
        return _without_nulls(read)
    [(own, chance)] = read.items()
    check_one_prediction(f"{PREFIX}{own}", [fields.y_pred], "--y-pred")
    rest = max(1.0 - chance, 0.0) if isinstance(chance, (int, float)) else 0.0
    pair = two_classes(own, settings.classes)
    return Whole({label: chance if label_of(label) == own else rest for label in pair})


def set_answer(settings: Settings, id: Any, labels: LabelSet, y_pred: Any, read: Any) -> SetAnswer:
    """Spell labels as the keys of the line's `y_pred`, if it has keys, and in its order."""
    keys: dict[Hashable, Any] = {}
    if type(y_pred) is dict:
        keys = _keys_by_label(tuple(y_pred))
        classes: Iterable[Hashable] = keys
    elif isinstance(read, dict):
        classes = read
    else:
        classes = settings.classes or range(max(len(read), 2) if isinstance(read, list) else 2)
    members = [*filter(frozenset(labels).__contains__, classes)]
    answer = SetAnswer(
        id, [*map(keys.get, members)] if keys else members, labels.open, labels.state
    )
    if not (labels.excluded or settings.max_error or labels.probabilities is not None):
        return answer
    keys = keys or dict(zip(classes, classes))  # noqa: B905
    if labels.excluded:
        spelt = (keys.get(x, _as_key(x) if type(y_pred) is dict else x) for x in labels.excluded)
        answer.excluded = sorted(spelt, key=_as_key)
    if settings.max_error:
        answer.decision = keys.get(labels.decision, labels.decision)
    if labels.probabilities is not None:
        chances = labels.probabilities.items()
        answer.probabilities = {_as_key(keys.get(label, label)): p for label, p in chances}
    return answer


@functools.lru_cache(4096, typed=True)
def _as_key(label: Hashable) -> str:
    return label if isinstance(label, str) else json.dumps(label, default=str)
