"""A classifier's probabilities and labels in JSON, where a key is text even if the label is not."""

import json
from collections.abc import Hashable
from typing import Any

from ..engine import Settings, Whole
from ..results.records import LabelSet
from ..text.labels import PREFIX, check_one_prediction, label_of, label_of_text, two_classes
from .answers import SetAnswer


class Fields(dict[str, Any]):
    """A line's `p_<label>` fields, by the text of each label."""

    y_pred: Any = None
    """What the line's own `y_pred` held."""


def fields_of(line: dict[str, Any], y_pred: Any) -> Fields:
    found = Fields({k.removeprefix(PREFIX): v for k, v in line.items() if k.startswith(PREFIX)})
    if "value" in found and all(type(label_of(k)) is not str for k in found.keys() - {"value"}):
        del found["value"]  # p_value is no class beside such labels, as in a table
    found.y_pred = y_pred
    return found if any(value is not None for value in found.values()) else Fields()


def read_all(y_preds: list[Any], settings: Settings, bad: dict[int, str]) -> list[Any]:
    """Return each line's prediction as the engine takes it, or None where it has none."""
    read = []
    for position, y_pred in enumerate(y_preds):
        try:
            read.append(
                _by_label(y_pred, settings) if isinstance(y_pred, dict) else label_of(y_pred)
            )
        except ValueError as error:
            bad[position] = str(error)
            read.append(None)
    return read


def _by_label(y_pred: dict[str, Any], settings: Settings) -> dict[Hashable, Any]:
    read = dict(zip(map(label_of_text, y_pred), y_pred.values(), strict=True))
    if len(read) < len(y_pred):
        raise ValueError("two keys of y_pred spell the same label")
    if type(y_pred) is Fields:
        read = {label: label_of(value) for label, value in read.items()}
        if len(read) == 1:
            [(own, chance)] = read.items()
            check_one_prediction(f"{PREFIX}{own}", [y_pred.y_pred], "--y-pred")
            rest = max(1.0 - chance, 0.0) if isinstance(chance, (int, float)) else 0.0
            pair = two_classes(own, settings.classes)
            return Whole({label: chance if label_of(label) == own else rest for label in pair})
    return {k: v for k, v in read.items() if v is not None} if None in read.values() else read


def set_answer(settings: Settings, id: Any, labels: LabelSet, y_pred: Any, read: Any) -> SetAnswer:
    """Spell labels as the keys of the line's `y_pred`, if it has keys, and in its order."""
    if type(y_pred) is dict:
        keys: dict[Hashable, Any] = {label_of_text(key): key for key in y_pred}
    else:
        count = max(len(read), 2) if isinstance(read, list) else 2
        classes = read if isinstance(read, dict) else settings.classes or range(count)
        keys = {label: label for label in classes}
    members = frozenset(labels)
    answer = SetAnswer(id, [keys[x] for x in keys if x in members], labels.open, labels.state)
    if labels.excluded:
        spelt = (keys.get(x, _as_key(x) if type(y_pred) is dict else x) for x in labels.excluded)
        answer.excluded = sorted(spelt, key=_as_key)
    if settings.max_error:
        answer.decision = keys.get(labels.decision, labels.decision)
    if labels.probabilities is not None:
        chances = labels.probabilities.items()
        answer.probabilities = {_as_key(keys.get(label, label)): p for label, p in chances}
    return answer


def _as_key(label: Hashable) -> str:
    return label if isinstance(label, str) else json.dumps(label, default=str)
