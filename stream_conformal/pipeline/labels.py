"""A classifier's labels in JSON, where a key is text even when the label is not."""

import functools
import json
import re
from collections.abc import Hashable
from typing import Any

from ..records import LabelSet
from .answers import SetAnswer

_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,18})(\.[0-9]{1,17})?")
_BOOLS = {"true": True, "false": False, "True": True, "False": False}


@functools.lru_cache(maxsize=4096)
def _label_of_text(text: str) -> Hashable:
    if match := _NUMBER.fullmatch(text):
        return float(text) if match[2] else int(text)
    return _BOOLS.get(text, text)


def label_of(value: Any) -> Any:
    """Return the one label behind every spelling of it.

    >>> [label_of(value) for value in ("1", 1, "true", "007", "cat")]
    [1, 1, True, '007', 'cat']
    """
    return _label_of_text(value) if type(value) is str else value


def probabilities_of(y_pred: dict[str, float]) -> dict[Hashable, float]:
    probabilities = dict(zip(map(_label_of_text, y_pred), y_pred.values(), strict=True))
    if len(probabilities) < len(y_pred):
        raise ValueError("two keys of y_pred spell the same label")
    return probabilities


def set_answer(id: Any, labels: LabelSet, y_pred: dict[str, float]) -> SetAnswer:
    members = frozenset(labels)
    answer = SetAnswer(
        id, [key for key in y_pred if _label_of_text(key) in members], labels.open, labels.state
    )
    if labels.excluded:
        keys = {_label_of_text(key): key for key in y_pred}
        answer.excluded = sorted(keys.get(label, _as_key(label)) for label in labels.excluded)
    return answer


def _as_key(label: Hashable) -> str:
    return label if isinstance(label, str) else json.dumps(label, default=str)
