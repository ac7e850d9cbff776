"""A classifier's labels in JSON, where a key is text even when the label is not."""

import json
from collections.abc import Hashable
from typing import Any

from ..results.records import LabelSet
from ..text.labels import label_of_text
from .answers import SetAnswer


def read_all(y_preds: list[Any], bad: dict[int, str]) -> list[Any]:
    """Return each line's probabilities by label, or None where it has none."""
    read = [
        y_pred and dict(zip(map(label_of_text, y_pred), y_pred.values(), strict=True))
        for y_pred in y_preds
    ]
    for position, (probabilities, y_pred) in enumerate(zip(read, y_preds, strict=True)):
        if y_pred and len(probabilities) < len(y_pred):
            bad[position] = "two keys of y_pred spell the same label"
    return read


def set_answer(id: Any, labels: LabelSet, y_pred: dict[str, float]) -> SetAnswer:
    members = frozenset(labels)
    answer = SetAnswer(
        id, [key for key in y_pred if label_of_text(key) in members], labels.open, labels.state
    )
    if labels.excluded:
        keys = {label_of_text(key): key for key in y_pred}
        answer.excluded = sorted(keys.get(label, _as_key(label)) for label in labels.excluded)
    return answer


def _as_key(label: Hashable) -> str:
    return label if isinstance(label, str) else json.dumps(label, default=str)
